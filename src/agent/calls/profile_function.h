/* One thread's profile function. It has no object, so sys.getprofile() stays None. All of these need the GIL. */
#pragma once

#include <stdbool.h>

int profile_function(void *object, void *frame_object, int event, void *argument);

/* The agent's, another tool's or NULL. */
void *profile_function_of(const void *tstate);
void profile_function_set(void *tstate, void *function);
/* Gives the agent's to a thread that has none: a new one, or one whose own profiler has come and gone. */
void profile_function_install_if_free(void *tstate);
/* Has the thread get the agent's as soon as another profiler leaves it. */
void profile_function_install_when_free(void *tstate);
void profile_function_cancel_install(void *tstate);
/* Whether the thread has a trace function of another tool's. */
bool profile_function_has_other_tracer(const void *tstate);

/* Whether the interpreter looks for this thread's hooks at all, which slows every instruction. */
bool profile_function_is_enabled(const void *tstate);
void profile_function_enable(void *tstate, bool heard);
