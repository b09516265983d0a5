/* All of one OS thread's Python frames, through every interpreter that it has entered. */
#pragma once

#include "cpython/tstates.h"
#include "pyprof/snapshot.h"

/* A deeper stack is cut, and marked with SNAPSHOT_FRAMES_CUT. */
enum {
    PYTHON_STACK_MOST_FRAMES = 65536
};

typedef VEC(struct snapshot_entry) entry_list;

/* All zeros is empty. */
struct python_stack {
    entry_list entries;      /* innermost first; a frame's value is the address of its code */
    VEC(uint64_t) addresses; /* of each entry's own frame */
    uint32_t flags;          /* SNAPSHOT_ flags */
    struct tstate tstate;    /* the innermost, with SNAPSHOT_PYTHON_THREAD */
};

/* Replaces the stack. Returns whether the thread has a state in this runtime. */
bool python_stack_copy(struct python_stack *stack, const struct runtime *runtime, struct tstate_index *index,
                       struct memory *memory, struct thread_key key);
/* Puts the frames of several interpreters, listed newest interpreter first, in the order of their calls. */
void python_stack_order(struct python_stack *stack, enum eval_style style, unsigned interpreters);
void python_stack_clear(struct python_stack *stack);
void python_stack_deinit(struct python_stack *stack);
