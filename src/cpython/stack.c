#include "cpython/stack.h"

#include "cpython/frames.h"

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

bool python_stack_copy(struct python_stack *stack, const struct runtime *runtime, struct tstate_index *index,
                       struct memory *memory, struct thread_key key)
{
    python_stack_clear(stack);
    struct tstate states[TSTATES_PER_THREAD];
    size_t count = tstate_index_find(index, runtime, memory, key, states);
    for (size_t i = 0; i < count && !(stack->flags & (SNAPSHOT_FRAMES_CUT | SNAPSHOT_FRAMES_BROKEN)); i++) {
        if (!stack->entries.count) stack->tstate = states[i];
        stack->flags |= tstate_flags(runtime, memory, &states[i]);
        stack->flags |= append_frames(stack, &runtime->layout, memory, states[i].address);
    }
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
