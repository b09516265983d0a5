/* Which shadow stack belongs to which thread. Those of ended threads are handed on, so that churn uses up nothing. */
#pragma once

#include "agent/calls/call_stack.h"

/* For a new body. It frees nothing, as the child of a fork cannot trust what other threads were doing. */
void threads_reset(void);
/* Adds each thread's last stretch of time and frees everything. It needs the GIL, and no hook may be under way. */
void threads_deinit(void);

/*
 * What every hook asks first: the calling thread's shadow, or NULL if the event is not to be counted. If pyprof has
 * left, the hooks may be gone when it returns.
 */
struct call_stack *threads_current(void);

/* Whether the clock of this state's thread is running. */
bool threads_is_known(const void *tstate);
/* Starts the clock for a thread that stands in Python code, unless it is known already. It must be standing still. */
void threads_register(void *tstate);
/* The same for a thread whose hook is new, and which may have been known before its old one was displaced. */
void threads_resync(void *tstate);
