/* Reading the chain of coroutines that a suspended coroutine awaits. */
#pragma once

#include "cpython/objects.h"
#include "cpython/stack.h"

enum await_outcome {
    AWAITS_SUSPENDED,
    AWAITS_TORN, /* it is suspended, but its chain contradicts that: it ran while it was read */
    AWAITS_RUNNING,
    AWAITS_NOTHING, /* it has ended, or has no frame of the interpreter's */
};

/* Replaces `chain`, innermost first. If the target is running, the chain may mix the states of two moments. */
enum await_outcome awaits_read(struct object_reader reader, uint64_t coroutine, struct python_stack *chain);
