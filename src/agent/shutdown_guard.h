/*
 * Making a thread state and queueing a pending call both crash once a shutdown has freed the interpreter, and CPython
 * has no lock that delays a shutdown. But every shutdown first makes Py_IsInitialized() false, then frees many strings,
 * and only then frees what those two need. So the guard replaces the string type's destructor, a pointer in static
 * memory, and makes a shutdown wait there.
 */
#pragma once

#include <stdbool.h>

#include "pyprof/runtime.h"

/*
 * Returns true if the interpreter is running. Its state then stays allocated until the guard is disabled, or for at
 * most five seconds. The thread that shuts down holds the GIL, so do not wait for the GIL meanwhile.
 */
bool shutdown_guard_enable(const struct runtime *runtime);
void shutdown_guard_disable(void);
