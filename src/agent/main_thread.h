/* Work for the interpreter's main thread, in a pending call: starting or stopping the agent, and delaying shutdown. */
#pragma once

#include <stdbool.h>

#include "pyprof/runtime.h"

/* Makes the main thread call lifecycle_update() before its next instruction. False if the queue is full or gone. */
bool main_thread_schedule_update(void);
/* Whether a second thread state is unsafe: there has been none, and it would lack a GIL or change the program. */
bool main_thread_must_be_only_thread(const struct runtime *runtime);

/*
 * In a free-threaded build, starting, stopping and making a thread state all stop the world, and a shutdown during that
 * hangs (CPython's gh-137433) or crashes. So other threads do that work between these two calls, which do nothing in
 * other builds. False means that the main thread might not wait; an update is scheduled, and there is nothing to undo.
 */
bool main_thread_block_shutdown(const struct runtime *runtime);
void main_thread_allow_shutdown(const struct runtime *runtime);
