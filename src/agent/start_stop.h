/* Starting and stopping the agent from a thread that the interpreter does not know. */
#pragma once

#include "pyprof/runtime.h"

enum start_stop {
    START_STOP_DONE,
    START_STOP_DEFERRED,   /* to the main thread, before its next instruction */
    START_STOP_IMPOSSIBLE, /* the interpreter is starting or ending */
    START_STOP_CONTENDED,
};

/* Calls lifecycle_update(). If that needs the GIL, the calling thread gets a thread state, and keeps it. */
enum start_stop start_stop_from_outside(const struct runtime *runtime);
/* Deletes that thread state, if there is one. During a shutdown it leaves that to the interpreter. */
void start_stop_deinit(const struct runtime *runtime);
