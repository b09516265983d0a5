/* What the interpreter's main thread does for the agent, in a pending call: it settles, and it holds a shutdown off. */
#pragma once

#include <stdbool.h>

#include "pyprof/runtime.h"

/* Has it call lifecycle_update() before its next instruction. False if the queue is full, or gone. */
bool main_thread_schedule_update(void);
/* Whether there has been no other thread state, and one would find no GIL, or change the program for good. */
bool main_thread_must_be_only_thread(const struct runtime *runtime);

/*
 * In a free-threaded build, starting, stopping and making a thread state all stop the world. A shutdown in the middle
 * of that hangs (CPython's gh-137433) or crashes. So other threads do those between these two calls, which do nothing
 * in other builds. False means that the main thread may not wait, but is summoned, and that there is nothing to undo.
 */
bool main_thread_block_shutdown(const struct runtime *runtime);
void main_thread_allow_shutdown(const struct runtime *runtime);
