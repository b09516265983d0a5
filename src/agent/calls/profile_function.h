/* One thread's profile function. It has no object, so sys.getprofile() stays None. All of these need the GIL. */
#pragma once

#include <stdbool.h>

int profile_function(void *object, void *frame_object, int event, void *argument);

/* The thread's profile function: the agent's, another tool's or NULL. */
void *profile_function_of(const void *tstate);
void profile_function_set(void *tstate, void *function);
/* Installs the agent's function if the thread has none: it is new, or its own profiler has been removed. */
void profile_function_install_if_free(void *tstate);
/* Arranges for the agent's function to be installed as soon as another profiler is removed. */
void profile_function_install_when_free(void *tstate);
void profile_function_cancel_install(void *tstate);
/* Whether the thread has a trace function of another tool's. */
bool profile_function_has_other_tracer(const void *tstate);

/* The flag that makes the interpreter call this thread's hooks at all. While set, it slows every instruction. */
bool profile_function_is_enabled(const void *tstate);
void profile_function_enable(void *tstate, bool enabled);
