#include "agent/calls/profile_function.h"

#include "agent/calls/call_slots.h"
#include "agent/calls/callables.h"
#include "agent/calls/functions.h"
#include "agent/calls/globals.h"
#include "agent/calls/python.h"
#include "agent/calls/threads.h"

enum event {
    EVENT_CALL = 0,
    EVENT_RETURN = 3,
    EVENT_C_CALL = 4,
    EVENT_C_EXCEPTION = 5,
    EVENT_C_RETURN = 6,
};

static uint8_t *tracing_flag_of(const void *tstate)
{
    return python_layout()->tstate_use_tracing ? &PYTHON_FIELD(uint8_t, tstate, tstate_use_tracing)
                                               : PYTHON_FIELD(uint8_t *, tstate, tstate_cframe);
}

bool profile_function_is_enabled(const void *tstate)
{
    return *tracing_flag_of(tstate) != 0;
}

void profile_function_enable(void *tstate, bool enabled)
{
    *tracing_flag_of(tstate) = enabled ? UINT8_MAX : 0;
}

void *profile_function_of(const void *tstate)
{
    return PYTHON_FIELD(void *, tstate, tstate_profile);
}

void profile_function_set(void *tstate, void *function)
{
    PYTHON_FIELD(void *, tstate, tstate_profile) = function;
    if (PYTHON_FIELD(int, tstate, tstate_tracing)) return; /* the flag is set when the running hook returns */
    profile_function_enable(tstate, function || PYTHON_FIELD(void *, tstate, tstate_trace));
}

__attribute__((noinline)) void profile_function_install_if_free(void *tstate)
{
    if (profile_function_of(tstate) || !agent_is_active()) return;
    profile_function_set(tstate, profile_function);
    threads_resync(tstate);
}

static int wait_for_free_slot(void *object, void *frame_object, int event, void *argument);

/* Before 3.10 the interpreter counts the threads that have a trace function, so only its own setter will do. */
static void set_trace_function(void *tstate, void *function)
{
    if (python_layout()->tstate_use_tracing) {
        void *own = python.PyThreadState_Swap(tstate);
        python.PyEval_SetTrace(function, NULL);
        python.PyThreadState_Swap(own);
    } else {
        PYTHON_FIELD(void *, tstate, tstate_trace) = function;
    }
}

void profile_function_cancel_install(void *tstate)
{
    if (PYTHON_FIELD(void *, tstate, tstate_trace) == wait_for_free_slot) set_trace_function(tstate, NULL);
}

/*
 * Where there is no frame evaluator to hook, the agent gets no event once the program replaces its profile function.
 * Only a built-in function can replace it, so during each built-in call this is installed as the trace function, if the
 * thread has none. It stays while the other profiler does, and so gets the first event after that is removed.
 */
static int wait_for_free_slot(void *object, void *frame_object, int event, void *argument)
{
    (void)object, (void)frame_object, (void)event, (void)argument;
    void *tstate = python.PyThreadState_Get(), *current = profile_function_of(tstate);
    if (current && current != profile_function && agent_is_active()) return 0;
    profile_function_cancel_install(tstate);
    profile_function_install_if_free(tstate);
    return 0;
}

void profile_function_install_when_free(void *tstate)
{
    if (!python_layout()->interp_evaluator && !PYTHON_FIELD(void *, tstate, tstate_trace) && agent_is_active())
        set_trace_function(tstate, wait_for_free_slot);
}

bool profile_function_has_other_tracer(const void *tstate)
{
    const void *tracer = PYTHON_FIELD(void *, tstate, tstate_trace);
    return tracer && tracer != wait_for_free_slot;
}

/* A new state is at the head of the list when start_new_thread() returns, and its thread has not had the GIL yet. */
static void hook_new_threads(void *tstate)
{
    void *interpreter = PYTHON_FIELD(void *, tstate, tstate_interp);
    void *newest = PYTHON_FIELD(void *, interpreter, interp_threads);
    if (newest && !profile_function_of(newest)) python_each_thread(interpreter, profile_function_install_if_free);
}

/* Compiled functions can call the hook too, with a frame that is on no stack. */
static bool is_object_of(const void *frame_object, uint64_t frame)
{
    if (!python_layout()->frame_owner) return (uintptr_t)frame_object == frame;
    return (&PYTHON_FIELD(uint64_t, frame_object, object_body))[1] == frame; /* after f_back */
}

__attribute__((noinline)) static void enter_builtin(struct call_stack *stack, uint64_t frame, const void *builtin)
{
    struct text name;
    callables_name_builtin(&name, builtin);
    call_stack_enter_builtin(stack, frame, functions_of_builtin(&stack->functions, &name));
}

__attribute__((flatten)) int profile_function(void *object, void *frame_object, int event, void *argument)
{
    (void)object;
    void *tstate = python.PyThreadState_Get();
    if (event == EVENT_C_CALL)
        profile_function_install_when_free(tstate);
    else
        profile_function_cancel_install(tstate);
    if (event == EVENT_C_CALL && !globals.settings.builtins) return 0;
    struct call_stack *stack = threads_current();
    if (!stack) return 0;
    hook_new_threads(tstate);
    uint64_t frame = python_frame(tstate);
    if (!is_object_of(frame_object, frame)) return 0;

    if (event == EVENT_CALL)
        call_stack_enter(stack, frame);
    else if (event == EVENT_RETURN)
        call_stack_leave(stack, frame, python_yielded(frame, argument));
    else if (event == EVENT_C_CALL)
        enter_builtin(stack, frame, argument);
    else if (globals.settings.builtins && (event == EVENT_C_RETURN || event == EVENT_C_EXCEPTION))
        call_stack_leave_builtin(stack, frame);
    if (globals.settings.builtins) call_slots_hook_new_types(event == EVENT_C_RETURN ? argument : NULL);
    return 0;
}
