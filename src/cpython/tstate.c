#include "cpython/tstate.h"

#include "pyprof/snapshot.h"

enum {
    STATE_ATTACHED = 1
};

static uint64_t gil_of(const struct runtime *runtime, struct memory *memory, const struct tstate *state)
{
    return runtime->layout.interp_gil ? memory_word(memory, state->interp, runtime->layout.interp_gil) : runtime->gil;
}

static bool holds_gil(const struct runtime *runtime, struct memory *memory, const struct tstate *state)
{
    const struct layout *layout = &runtime->layout;
    if (layout->free_threaded)
        return MEMORY_FIELD(int32_t, memory, state->address, layout->tstate_attached) == STATE_ATTACHED;
    if (!layout->interp_gil) return memory_word(memory, runtime->gil_holder, 0) == state->address;
    uint64_t gil = gil_of(runtime, memory, state);
    return MEMORY_FIELD(int32_t, memory, gil, layout->gil_locked) == 1 &&
           memory_word(memory, gil, layout->gil_holder) == state->address;
}

uint32_t tstate_flags(const struct runtime *runtime, struct memory *memory, const struct tstate *state)
{
    const struct layout *layout = &runtime->layout;
    uint32_t flags = SNAPSHOT_PYTHON_THREAD | (holds_gil(runtime, memory, state) ? SNAPSHOT_HOLDS_GIL : 0);
    uint64_t collecting = layout->interp_gc ? state->interp + (uint64_t)(layout->interp_gc + layout->gc_collecting)
                                            : runtime->gc_collecting;
    if (collecting) flags |= MEMORY_FIELD(int32_t, memory, collecting, 0) ? SNAPSHOT_GC_RUNNING : SNAPSHOT_GC_IDLE;
    return flags | (layout->gil_size ? SNAPSHOT_GIL_LOCATED : 0);
}

bool tstate_gil_contains(const struct runtime *runtime, struct memory *memory, const struct tstate *state,
                         uint64_t address)
{
    uint64_t gil = gil_of(runtime, memory, state);
    return gil && address - gil < (uint64_t)runtime->layout.gil_size;
}
