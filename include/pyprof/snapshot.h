/* What an engine copies from one thread at one moment. Nothing in it has been unwound or named yet. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "pyprof/registers.h"

enum snapshot_entry_kind {
    ENTRY_FRAME,
    ENTRY_RESTING_FRAME,  /* linked in, but starting, ending, or only passing on a throw() */
    ENTRY_MARKER,         /* an address in the C frame of an eval call: see enum eval_style */
    ENTRY_COMPILED_FRAME, /* Nuitka's: no eval call runs it, and its `instruction` is its line */
};

enum {
    INSTRUCTION_UNKNOWN = INT32_MIN
};

struct snapshot_entry {
    uint64_t value;      /* a marker's address; a frame's code, by address and then by key, or 0 if unreadable */
    int32_t instruction; /* in the unit of the code's line table */
    uint32_t kind;
};

enum snapshot_flag {
    SNAPSHOT_PYTHON_THREAD = 1 << 0, /* it has a thread state, with frames or without */
    SNAPSHOT_HOLDS_GIL = 1 << 1,
    SNAPSHOT_GC_RUNNING = 1 << 2,    /* in this thread's interpreter; not necessarily on this thread */
    SNAPSHOT_GC_IDLE = 1 << 3,       /* neither is set where the interpreter does not say */
    SNAPSHOT_FRAMES_CUT = 1 << 4,    /* older Python frames were left out */
    SNAPSHOT_FRAMES_BROKEN = 1 << 5, /* older Python frames could not be read */
    SNAPSHOT_STACK_CUT = 1 << 6,     /* the C stack goes on past the copy */
    SNAPSHOT_UNSTABLE = 1 << 7,      /* newer Python frames changed while they were read */
    SNAPSHOT_GIL_LOCATED = 1 << 8,   /* a wait for the GIL is told from other locks by its address */
    SNAPSHOT_IN_KERNEL = 1 << 9,
};

struct snapshot {
    int32_t pid, tid;
    uint32_t flags;
    uint32_t eval_style;
    uint32_t entry_count, stack_size, kernel_count;
    uint64_t stack_address;
    struct registers registers; /* none is known if no C stack was copied */
    /* Then the entries, the C stack's bytes, and the kernel's 64-bit return addresses. Both lists are innermost first.
     */
};

/* Only the C stack tells which thread is in the garbage collector, so it is needed even with native frames hidden. */
static inline bool snapshot_may_be_collecting(uint32_t flags)
{
    return flags & SNAPSHOT_GC_RUNNING || (flags & SNAPSHOT_PYTHON_THREAD && !(flags & SNAPSHOT_GC_IDLE));
}
