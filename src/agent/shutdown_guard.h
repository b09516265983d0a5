/*
 * Making a thread state and queueing a pending call both fault once a shutdown has freed the interpreter, and CPython
 * has no lock that holds a shutdown off. But every shutdown first makes Py_IsInitialized() false, then frees many
 * strings, and only then frees what those two need. So the guard stands in the string type's destructor, which is in
 * static memory, and a shutdown that comes by waits there.
 */
#pragma once

#include <stdbool.h>

#include "pyprof/runtime.h"

/*
 * True if the interpreter is running. Its state then stays allocated until the guard is lowered, or for five seconds if
 * this thread should block. The thread that shuts down holds the GIL, so do not wait for that meanwhile.
 */
bool shutdown_guard_enable(const struct runtime *runtime);
void shutdown_guard_disable(void);
