/* Following a suspended coroutine to what it awaits, and on from there. */
#pragma once

#include "cpython/objects.h"
#include "cpython/stack.h"

enum await_outcome {
    AWAITS_SUSPENDED,
    AWAITS_TORN, /* it is suspended, but the rest contradicts that: it moved meanwhile */
    AWAITS_RUNNING,
    AWAITS_NOTHING, /* it has ended, or has no frame of the interpreter's */
};

/* One reading, which replaces `chain`, innermost first. Of a target that runs, it may join parts of two moments. */
enum await_outcome awaits_read(struct object_reader reader, uint64_t coroutine, struct python_stack *chain);
