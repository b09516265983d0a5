/* Gives each thread its struct call_stack. Those of ended threads are reused, so that short threads use up nothing. */
#pragma once

#include "agent/calls/call_stack.h"

/* For a new body. It frees nothing, as the child of a fork cannot trust what other threads were doing. */
void threads_reset(void);
/* Adds each thread's last stretch of time and frees everything. It needs the GIL, and no hook may be under way. */
void threads_deinit(void);

/*
 * Every hook calls this first. Returns the calling thread's stack, or NULL if the event is not to be counted. If pyprof
 * has detached, this call may remove the hooks.
 */
struct call_stack *threads_current(void);

/* Whether the clock of this state's thread is running. */
bool threads_is_known(const void *tstate);
/* Starts timing a thread that is in Python code, unless it is known already. The thread must not be running. */
void threads_register(void *tstate);
/* The same for a thread that has just been hooked. If its hook had been replaced, its stack is rebuilt. */
void threads_resync(void *tstate);
