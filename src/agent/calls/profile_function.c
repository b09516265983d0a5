#include "agent/calls/profile_function.h"

#include "agent/calls/functions.h"
#include "agent/calls/python.h"
#include "agent/calls/session.h"
#include "agent/calls/threads.h"

enum event {
    EVENT_CALL = 0,
    EVENT_RETURN = 3,
    EVENT_C_CALL = 4,
    EVENT_C_EXCEPTION = 5,
    EVENT_C_RETURN = 6,
};

static uint8_t *switch_of(const void *tstate)
{
    return python_layout()->tstate_use_tracing ? &PYTHON_FIELD(uint8_t, tstate, tstate_use_tracing)
                                               : PYTHON_FIELD(uint8_t *, tstate, tstate_cframe);
}

bool profile_function_is_heard(const void *tstate)
{
    return *switch_of(tstate) != 0;
}

void profile_function_hear(void *tstate, bool heard)
{
    *switch_of(tstate) = heard ? UINT8_MAX : 0;
}

void *profile_function_of(const void *tstate)
{
    return PYTHON_FIELD(void *, tstate, tstate_profile);
}

void profile_function_set(void *tstate, void *function)
{
    PYTHON_FIELD(void *, tstate, tstate_profile) = function;
    if (PYTHON_FIELD(int, tstate, tstate_tracing)) return; /* the switch is set when the hook under way returns */
    profile_function_hear(tstate, function || PYTHON_FIELD(void *, tstate, tstate_trace));
}

__attribute__((noinline)) void profile_function_offer(void *tstate)
{
    if (profile_function_of(tstate) || !link_active()) return;
    profile_function_set(tstate, profile_function);
    threads_resume(tstate);
}

/* A new state is at the head of the list when start_new_thread() returns, and its thread has not had the GIL yet. */
static void notice_newest(void *tstate)
{
    void *interpreter = PYTHON_FIELD(void *, tstate, tstate_interp);
    void *newest = PYTHON_FIELD(void *, interpreter, interp_threads);
    if (newest && !profile_function_of(newest)) python_each_thread(interpreter, profile_function_offer);
}

/* Compiled functions can call the hook too, with a frame that is on no stack. */
static bool stands_for(const void *frame_object, uint64_t frame)
{
    if (!python_layout()->frame_owner) return (uintptr_t)frame_object == frame;
    return (&PYTHON_FIELD(uint64_t, frame_object, object_body))[1] == frame; /* after f_back */
}

__attribute__((flatten)) int profile_function(void *object, void *frame_object, int event, void *argument)
{
    (void)object;
    if (event == EVENT_C_CALL && !session.settings.builtins) return 0;
    struct shadow *shadow = threads_current();
    if (!shadow) return 0;
    void *tstate = python.PyThreadState_Get();
    notice_newest(tstate);
    uint64_t frame = python_frame(tstate);
    if (!stands_for(frame_object, frame)) return 0;

    if (event == EVENT_CALL)
        shadow_enter(shadow, frame);
    else if (event == EVENT_RETURN)
        shadow_leave(shadow, frame);
    else if (event == EVENT_C_CALL)
        shadow_enter_builtin(shadow, frame, functions_of_builtin(&shadow->functions, argument));
    else if (session.settings.builtins && (event == EVENT_C_RETURN || event == EVENT_C_EXCEPTION))
        shadow_leave_builtin(shadow, frame);
    return 0;
}
