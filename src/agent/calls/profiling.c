#include <stddef.h>

#include "agent/calls/call_slots.h"
#include "agent/calls/frame_hooks.h"
#include "agent/calls/globals.h"
#include "agent/calls/hooks.h"
#include "agent/calls/profile_function.h"
#include "agent/calls/python.h"
#include "agent/calls/threads.h"

static bool any_hooked; /* of the threads that run Python code */

static void each_thread(void (*visit)(void *tstate))
{
    for (void *interpreter = python.PyInterpreterState_Head(); interpreter;
         interpreter = PYTHON_FIELD(void *, interpreter, interp_next))
        python_each_thread(interpreter, visit);
}

static void hook(void *tstate)
{
    if (profile_function_has_other_tracer(tstate)) globals_add_finding(CALLS_FOUND_TOOL);
    if (profile_function_of(tstate)) {
        globals_add_finding(CALLS_FOUND_PROFILER);
        profile_function_install_when_free(tstate);
        return;
    }
    profile_function_set(tstate, profile_function);
    threads_register(tstate);
    any_hooked |= python_frame(tstate) != 0;
}

static void unhook(void *tstate)
{
    profile_function_cancel_install(tstate);
    if (profile_function_of(tstate) == profile_function)
        profile_function_set(tstate, NULL);
    else if (python_frame(tstate) && threads_is_known(tstate))
        globals_add_finding(CALLS_DISPLACED);
}

static void remove_functions(void)
{
    call_slots_remove();
    frame_hooks_remove();
    each_thread(unhook);
}

static bool install_functions(void)
{
    any_hooked = false;
    each_thread(hook);
    if (!any_hooked && globals.body->findings & CALLS_FOUND_PROFILER) {
        each_thread(unhook);
        return agent_fail("a profiler is installed already, and before Python 3.12 a thread has room for only one; "
                          "end it, or use `pyprof record`");
    }
    frame_hooks_install();
    if (globals.settings.builtins) call_slots_install(profile_function);
    return true;
}

const struct hooks profiling_hooks = {install_functions, remove_functions, profile_function};
