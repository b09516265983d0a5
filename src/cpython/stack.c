#include "cpython/stack.h"

#include "cpython/frames.h"
#include "util/alloc.h"

/* Returns the flag that says why the walk ended early, or 0. */
static uint32_t append_frames(struct python_stack *stack, const struct layout *layout, struct memory *memory,
                              uint64_t tstate)
{
    /* Each frame can bring a shim, a marker and a hidden frame with it. */
    enum {
        MOST_STEPS = 4 * PYTHON_STACK_MOST_FRAMES
    };
    struct frame_walk walk;
    if (!frame_walk_begin(&walk, layout, memory, tstate)) return SNAPSHOT_FRAMES_BROKEN;
    for (size_t steps = 0, frames = 0; steps < MOST_STEPS; steps++) {
        struct snapshot_entry entry;
        uint64_t address = walk.frame;
        enum walk_step step = frame_walk_next(&walk, layout, memory, &entry);
        if (step == WALK_DONE) return 0;
        if (step == WALK_BROKEN) return SNAPSHOT_FRAMES_BROKEN;
        if (step == WALK_SKIPPED) continue;
        if (entry.kind != ENTRY_MARKER && frames++ == PYTHON_STACK_MOST_FRAMES) break;
        VEC_PUSH(&stack->entries, entry);
        VEC_PUSH(&stack->addresses, address);
    }
    return SNAPSHOT_FRAMES_CUT;
}

struct ranked_entry {
    uint64_t marker; /* of its series */
    size_t index;
    struct snapshot_entry entry;
    uint64_t address;
};

static int compare_ranks(const void *a, const void *b)
{
    const struct ranked_entry *left = a, *right = b;
    return left->marker != right->marker ? COMPARE(left->marker, right->marker) : COMPARE(left->index, right->index);
}

/* The C stack grows downwards, so a newer series has a lower marker. */
static void sort_series(struct python_stack *stack)
{
    size_t count = stack->entries.count;
    AUTO_FREE struct ranked_entry *ranked = alloc_zeroed(count, sizeof *ranked);
    uint64_t marker = UINT64_MAX;
    for (size_t i = count; i--;) {
        if (stack->entries.items[i].kind == ENTRY_MARKER) marker = stack->entries.items[i].value;
        ranked[i] = (struct ranked_entry){marker, i, stack->entries.items[i],
                                          stack->addresses.count ? stack->addresses.items[i] : 0};
    }
    qsort(ranked, count, sizeof *ranked, compare_ranks);
    for (size_t i = 0; i < count; i++) {
        stack->entries.items[i] = ranked[i].entry;
        if (stack->addresses.count) stack->addresses.items[i] = ranked[i].address;
    }
}

void python_stack_order(struct python_stack *stack, enum eval_style style, unsigned interpreters)
{
    if (interpreters < 2) return;
    if (style == EVAL_CFRAME_SERIES || style == EVAL_SHIM_SERIES) {
        sort_series(stack);
    } else if (interpreters > 2) { /* with two, the older called the newer; with more, the order is unknown */
        stack->entries.count = stack->addresses.count = 0;
        stack->flags |= SNAPSHOT_FRAMES_BROKEN;
    }
}

bool python_stack_copy(struct python_stack *stack, const struct runtime *runtime, struct tstate_index *index,
                       struct memory *memory, struct thread_key key)
{
    python_stack_clear(stack);
    struct tstate states[TSTATES_PER_THREAD];
    size_t count = tstate_index_find(index, runtime, memory, key, states);
    unsigned interpreters = 0;
    uint64_t done_with = 0;
    for (size_t i = 0; i < count && !(stack->flags & (SNAPSHOT_FRAMES_CUT | SNAPSHOT_FRAMES_BROKEN)); i++) {
        /* An older state in the same interpreter was left behind by a dead thread that had the same pthread_t. */
        if (states[i].interp == done_with) continue;
        size_t before = stack->entries.count;
        if (!before) stack->tstate = states[i];
        stack->flags |= tstate_flags(runtime, memory, &states[i]);
        stack->flags |= append_frames(stack, &runtime->layout, memory, states[i].address);
        if (stack->entries.count == before) continue;
        done_with = states[i].interp;
        interpreters++;
    }
    python_stack_order(stack, runtime->layout.eval_style, interpreters);
    return count > 0;
}

void python_stack_clear(struct python_stack *stack)
{
    stack->entries.count = stack->addresses.count = 0;
    stack->flags = 0;
}

void python_stack_deinit(struct python_stack *stack)
{
    VEC_FREE(&stack->entries);
    VEC_FREE(&stack->addresses);
}
