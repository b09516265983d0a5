/*
 * Times the calls that are off their thread's stack. A generator's clock stops while it is suspended. The clock of a
 * coroutine or of a greenlet's frame keeps running, and the wait is charged to a chain of nodes under CALLS_SUSPENDED.
 *
 * An await suspends the innermost coroutine first, and then each that awaits it, all with the same value. So the chain
 * grows from the inside out, and is stored in its outermost call. A throw() resumes only the innermost.
 *
 * A `call` is the number of a record in open_calls.h, and never 0. Times come from thread_timer_now().
 */
#pragma once

#include "agent/calls/tree.h"

/* A thread's latest yield, if that was an await. */
struct suspension {
    uint32_t call;
    uint64_t value;
    uint64_t receiver; /* the frame that got the value */
};

/* The call is back on a stack, at this node. */
void suspension_resume(uint32_t call, uint32_t node, uint64_t now);
/* Adds the call's time so far to its node, and stops its clock. */
void suspension_stop_clock(uint32_t call, uint64_t now);
/* The call's frame yields `value` to the frame `receiver`. */
void suspension_yield(struct suspension *latest, struct tree *tree, uint32_t call, uint64_t value, uint64_t receiver,
                      uint64_t now);

/* Returns the chain with `function` added as its outermost call. A `chain` of 0 starts a new one. */
uint32_t suspension_extend(struct tree *tree, uint32_t chain, uint32_t function);
void suspension_begin_wait(uint32_t call, uint32_t chain, uint64_t now);
