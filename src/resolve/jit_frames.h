/*
 * Code from CPython's own JIT: which native frames are such code, and which Python frames it leaves without a line.
 *
 * It lies in anonymous memory, and the eval loop calls it. It stores a frame's instruction only before it calls a
 * Python function or code that could look at the frame, so the line of the newest frame that it runs is mostly an old
 * one. 3.13 does not store it before it frees an object either, so there no callee proves that the line is current.
 */
#pragma once

#include "resolve/merge.h"
#include "resolve/native_names.h"

/* Set `native`, and leave the rest zero. */
struct jit_frames {
    struct native_names *native;
    struct map modules; /* the anonymous memory of each process in which such code has been seen */
    native_stack callers;
    /* For the current stack: */
    VEC(bool) is_jit_code;               /* by native frame; empty if none can be */
    VEC(struct snapshot_entry) lineless; /* copies, which the merge's frames point to */
};

void jit_frames_deinit(struct jit_frames *jit);

/*
 * Such code has no unwind records, and may have been freed by now. If a failed unwind has ended in it, this goes on
 * from the eval call. Returns whether `natives` are then complete.
 */
bool jit_frames_resume_unwind(struct jit_frames *jit, struct address_space *space, const struct stack_copy *stack,
                              native_stack *natives);

/* Call once the merge has placed its frames. `flags` are the snapshot's. */
void jit_frames_place(struct jit_frames *jit, struct merge *merge, uint32_t flags);

static inline bool jit_frames_cover(const struct jit_frames *jit, size_t native_index)
{
    return native_index < jit->is_jit_code.count && jit->is_jit_code.items[native_index];
}
