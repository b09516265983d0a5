/* Starting and stopping the agent from a thread that the interpreter does not know. */
#pragma once

#include "pyprof/runtime.h"

enum settling {
    SETTLING_DONE,
    SETTLING_DEFERRED,   /* to the main thread, before its next instruction */
    SETTLING_IMPOSSIBLE, /* the interpreter is starting or ending */
    SETTLING_CONTENDED,
};

/* Calls tenancy_settle(). If that needs the GIL, the calling thread gets a thread state, and keeps it. */
enum settling settling_from_outside(const struct runtime *runtime);
/* Gives up any such thread state, or leaves it to a shutdown. */
void settling_deinit(const struct runtime *runtime);
