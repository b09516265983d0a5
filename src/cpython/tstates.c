#include "cpython/tstates.h"

#include "arch/cpu.h"
#include "util/map.h"

enum {
    MOST_INTERPRETERS = 1024,
    MOST_STATES = 1 << 16
};

static struct tstate read_state(const struct layout *layout, struct memory *memory, uint64_t address)
{
    struct tstate state = {
        .address = address,
        .interp = memory_word(memory, address, layout->tstate_interp),
        .pthread = memory_word(memory, address, layout->tstate_pthread),
        .recorded_tid = layout->tstate_tid ? MEMORY_FIELD(int32_t, memory, address, layout->tstate_tid) : 0,
    };
    state.tid = MEMORY_FIELD(int32_t, memory, state.pthread, cpu_pthread_tid_offset);
    return state;
}

static uint64_t hash_heads(const struct runtime *runtime, struct memory *memory)
{
    const struct layout *layout = &runtime->layout;
    uint64_t hash = 0, interp = memory_word(memory, runtime->interpreters, 0);
    for (int i = 0; interp && i < MOST_INTERPRETERS; i++) {
        uint64_t head = memory_word(memory, interp, layout->interp_threads);
        uint64_t parts[] = {interp, head, head ? memory_word(memory, head, layout->tstate_pthread) : 0,
                            head ? memory_word(memory, head, layout->tstate_next) : 0};
        hash = map_hash(parts, sizeof parts, hash);
        interp = memory_word(memory, interp, layout->interp_next);
    }
    return hash;
}

/* Other threads change the list meanwhile. A state that is not yet bound to its thread has no id, or its creator's. */
static bool scan_interpreter(struct tstate_index *index, const struct layout *layout, struct memory *memory,
                             uint64_t interp)
{
    struct map seen = {0};
    bool complete = true;
    uint64_t address = memory_word(memory, interp, layout->interp_threads);
    while (address && index->states.count < MOST_STATES && !map_get(&seen, address)) {
        struct tstate state = read_state(layout, memory, address);
        if (state.interp != interp) break;
        complete = complete && state.pthread && !map_get(&seen, state.pthread);
        map_put(&seen, address, true);
        map_put(&seen, state.pthread, true);
        VEC_PUSH(&index->states, state);
        address = memory_word(memory, address, layout->tstate_next);
    }
    map_deinit(&seen);
    index->torn |= address != 0;
    return complete && !address;
}

static void scan(struct tstate_index *index, const struct runtime *runtime, struct memory *memory)
{
    index->states.count = 0;
    index->complete = true;
    index->torn = false;
    uint64_t interp = memory_word(memory, runtime->interpreters, 0);
    for (int i = 0; interp && i < MOST_INTERPRETERS; i++) {
        index->complete &= scan_interpreter(index, &runtime->layout, memory, interp);
        interp = memory_word(memory, interp, runtime->layout.interp_next);
    }
}

static bool belongs_to(const struct tstate *state, struct thread_key key)
{
    return key.pthread ? state->pthread == key.pthread : state->tid == key.tid || state->recorded_tid == key.tid;
}

static size_t collect(const struct tstate_index *index, const struct layout *layout, struct memory *memory,
                      struct thread_key key, struct tstate *found)
{
    size_t count = 0;
    VEC_EACH (known, &index->states) {
        if (!belongs_to(known, key) || count == TSTATES_PER_THREAD) continue;
        struct tstate now = read_state(layout, memory, known->address);
        if (now.interp == known->interp && belongs_to(&now, key)) found[count++] = now;
    }
    return count;
}

/* A new thread can have the state's address and the pthread_t of one that has ended, and differ only in its tid. */
static bool may_be_outdated(const struct tstate_index *index, struct memory *memory)
{
    enum {
        CHEAP_TO_SCAN = 4
    };
    if (!index->complete || index->states.count <= CHEAP_TO_SCAN) return true;
    const struct tstate *newest = &index->states.items[0];
    return MEMORY_FIELD(int32_t, memory, newest->pthread, cpu_pthread_tid_offset) != newest->tid;
}

size_t tstate_index_find(struct tstate_index *index, const struct runtime *runtime, struct memory *memory,
                         struct thread_key key, struct tstate found[TSTATES_PER_THREAD])
{
    uint64_t heads = hash_heads(runtime, memory);
    if (heads == index->heads && !index->torn) {
        size_t count = collect(index, &runtime->layout, memory, key, found);
        if (count || !may_be_outdated(index, memory)) return count;
    }
    index->heads = heads;
    scan(index, runtime, memory);
    return collect(index, &runtime->layout, memory, key, found);
}

void tstate_index_deinit(struct tstate_index *index)
{
    VEC_FREE(&index->states);
}
