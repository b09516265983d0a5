/*
 * The profile function is stored straight into each thread state. It has no object, so sys.getprofile() stays None.
 *
 * A new thread must get it before its first call. The thread that starts another sees the new state at the head of the
 * list, in the event for the return of start_new_thread(). But C code makes thread states without any event, so the
 * agent also stands where every thread passes before its first frame runs: in front of the frame evaluator, or, where
 * that would stop calls from being inlined, in front of the allocator of the thread's first chunk of frames.
 */
#include <stddef.h>

#include "agent/calls/functions.h"
#include "agent/calls/hooks.h"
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

struct arena_allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void (*free)(void *context, void *pointer, size_t size);
};

typedef void *evaluator(void *, void *, void *); /* two or three words, depending on the release */

static struct {
    void (*PyObject_GetArenaAllocator)(struct arena_allocator *allocator);
    void (*PyObject_SetArenaAllocator)(struct arena_allocator *allocator);
} api;

static void *(*current_tstate)(void);
static evaluator *usual_evaluator;
static struct arena_allocator usual_arenas; /* all zeros while the agent is not in front of it */
static bool installed, any_hooked;

static int on_event(void *object, void *frame_object, int event, void *argument);

static void *profile_of(const void *tstate)
{
    return PYTHON_FIELD(void *, tstate, tstate_profile);
}

static void set_profile(void *tstate, void *function)
{
    PYTHON_FIELD(void *, tstate, tstate_profile) = function;
    if (PYTHON_FIELD(int, tstate, tstate_tracing)) return; /* the switch is set when the hook under way returns */
    uint8_t *use_tracing = python_layout()->tstate_use_tracing ? &PYTHON_FIELD(uint8_t, tstate, tstate_use_tracing)
                                                               : PYTHON_FIELD(uint8_t *, tstate, tstate_cframe);
    *use_tracing = function || PYTHON_FIELD(void *, tstate, tstate_trace) ? UINT8_MAX : 0;
}

static void hook_new(void *tstate)
{
    if (profile_of(tstate)) return;
    set_profile(tstate, on_event);
    threads_resume(tstate);
}

static void notice(void *tstate)
{
    if (tstate && !profile_of(tstate) && installed && link_active()) hook_new(tstate);
}

static void *evaluate(void *first, void *second, void *third)
{
    notice(current_tstate());
    return usual_evaluator(first, second, third); /* a jump, which takes no stack */
}

static void *allocate_arena(void *context, size_t size)
{
    notice(current_tstate());
    return usual_arenas.allocate(context, size);
}

static void notice_newest(void *tstate)
{
    void *interpreter = PYTHON_FIELD(void *, tstate, tstate_interp);
    void *newest = PYTHON_FIELD(void *, interpreter, interp_threads);
    if (newest && !profile_of(newest)) python_each_thread(interpreter, hook_new);
}

/* Compiled functions can call the hook too, with a frame that is on no stack. */
static bool stands_for(const void *frame_object, uint64_t frame)
{
    if (!python_layout()->frame_owner) return (uintptr_t)frame_object == frame;
    return (&PYTHON_FIELD(uint64_t, frame_object, object_body))[1] == frame; /* after f_back */
}

static int on_event(void *object, void *frame_object, int event, void *argument)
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

static void each_thread(void (*visit)(void *tstate))
{
    for (void *interpreter = python.PyInterpreterState_Head(); interpreter;
         interpreter = PYTHON_FIELD(void *, interpreter, interp_next))
        python_each_thread(interpreter, visit);
}

/* One that belongs to another tool stays. */
static void replace_evaluators(evaluator *old, evaluator *new)
{
    if (!python_layout()->interp_evaluator || !old || !current_tstate) return;
    for (void *interpreter = python.PyInterpreterState_Head(); interpreter;
         interpreter = PYTHON_FIELD(void *, interpreter, interp_next))
        if (PYTHON_FIELD(evaluator *, interpreter, interp_evaluator) == old)
            PYTHON_FIELD(evaluator *, interpreter, interp_evaluator) = new;
}

static void watch_arenas(void)
{
    if (!python_layout()->tstate_datastack_top || !current_tstate || usual_arenas.allocate) return;
    if (!PYTHON_BIND(api, PyObject_GetArenaAllocator) || !PYTHON_BIND(api, PyObject_SetArenaAllocator)) return;
    api.PyObject_GetArenaAllocator(&usual_arenas);
    api.PyObject_SetArenaAllocator(&(struct arena_allocator){usual_arenas.context, allocate_arena, usual_arenas.free});
}

/* If another tool has got in front meanwhile, the agent stays behind it. */
static void unwatch_arenas(void)
{
    if (!usual_arenas.allocate) return;
    struct arena_allocator arenas;
    api.PyObject_GetArenaAllocator(&arenas);
    if (arenas.allocate != allocate_arena) return;
    api.PyObject_SetArenaAllocator(&usual_arenas);
    usual_arenas = (struct arena_allocator){0};
}

static void hook_old(void *tstate)
{
    if (PYTHON_FIELD(void *, tstate, tstate_trace)) session_note(CALLS_MET_TOOL);
    if (profile_of(tstate)) {
        session_note(CALLS_MET_PROFILER);
        return;
    }
    set_profile(tstate, on_event);
    threads_adopt(tstate);
    any_hooked |= python_frame(tstate) != 0;
}

static void unhook(void *tstate)
{
    if (profile_of(tstate) == on_event)
        set_profile(tstate, NULL);
    else if (python_frame(tstate) && !(session.body->findings & CALLS_MET_PROFILER))
        session_note(CALLS_DISPLACED);
}

static void remove_functions(void)
{
    installed = false;
    unwatch_arenas();
    replace_evaluators(evaluate, usual_evaluator);
    each_thread(unhook);
}

static bool install_functions(void)
{
    any_hooked = false;
    each_thread(hook_old);
    if (!any_hooked && session.body->findings & CALLS_MET_PROFILER) {
        each_thread(unhook);
        return link_fail("a profiler is installed already, and before Python 3.12 a thread has room for only one; "
                         "end it, or use `pyprof record`");
    }
    current_tstate = link_symbol("_PyThreadState_UncheckedGet");
    usual_evaluator = link_symbol("_PyEval_EvalFrameDefault");
    replace_evaluators(usual_evaluator, evaluate);
    watch_arenas();
    installed = true;
    return true;
}

const struct hooks profile_hooks = {install_functions, remove_functions, on_event};
