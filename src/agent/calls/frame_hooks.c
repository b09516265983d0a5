#include "agent/calls/frame_hooks.h"

#include <stddef.h>

#include "agent/calls/globals.h"
#include "agent/calls/profile_function.h"
#include "agent/calls/python.h"
#include "agent/calls/threads.h"

enum {
    MOST_WRAPPED = 200 /* frames, each of which takes some 50 bytes more of the C stack */
};

struct arena_allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void (*free)(void *context, void *pointer, size_t size);
};

/* The thread state, the frame and a flag; older releases leave out the first. */
typedef void *evaluator(void *first, void *second, void *third);

static struct {
    void (*PyObject_GetArenaAllocator)(struct arena_allocator *allocator);
    void (*PyObject_SetArenaAllocator)(struct arena_allocator *allocator);
} api;

static void *(*current_tstate)(void); /* NULL without the GIL */
static evaluator *usual_evaluator;
static struct arena_allocator usual_arenas; /* all zeros unless it is hooked */

/* Returns true if it has counted the call, and false if that is left to the profile function. */
__attribute__((flatten, noinline)) static bool enter(void *tstate, uint64_t frame)
{
    if (!profile_function_of(tstate)) profile_function_install_if_free(tstate);
    if (profile_function_of(tstate) != profile_function || PYTHON_FIELD(int, tstate, tstate_tracing)) return false;
    bool needs_profile_events = globals.settings.builtins || PYTHON_FIELD(void *, tstate, tstate_trace);
    struct call_stack *stack = needs_profile_events ? NULL : threads_current();
    if (stack && call_stack_depth(stack) < MOST_WRAPPED) {
        call_stack_enter(stack, frame);
        return true;
    }
    profile_function_set(tstate, profile_function_of(tstate));
    return false;
}

__attribute__((flatten, noinline)) static void leave(uint64_t frame, const void *result, bool was_enabled)
{
    void *tstate = current_tstate();
    if (profile_function_of(tstate) != profile_function) return;
    if (was_enabled) profile_function_enable(tstate, true);
    struct call_stack *stack = threads_current();
    if (stack) call_stack_leave(stack, frame, python_yielded(frame, result));
}

static void *evaluate(void *first, void *second, void *third)
{
    void *tstate = current_tstate();
    uint64_t frame = (uintptr_t)(first == tstate ? second : first);
    if (!enter(tstate, frame)) return usual_evaluator(first, second, third); /* a tail call, which uses no stack */
    bool was_enabled = profile_function_is_enabled(tstate);
    profile_function_enable(tstate, false);
    void *result = usual_evaluator(first, second, third);
    leave(frame, result, was_enabled);
    return result;
}

static void replace_evaluators(evaluator *old, evaluator *new)
{
    if (!python_layout()->interp_evaluator || !usual_evaluator) return;
    for (void *interpreter = python.PyInterpreterState_Head(); interpreter;
         interpreter = PYTHON_FIELD(void *, interpreter, interp_next))
        if (PYTHON_FIELD(evaluator *, interpreter, interp_evaluator) == old)
            PYTHON_FIELD(evaluator *, interpreter, interp_evaluator) = new;
}

static void *allocate_arena(void *context, size_t size)
{
    void *tstate = current_tstate();
    if (tstate) profile_function_install_if_free(tstate);
    return usual_arenas.allocate(context, size);
}

static void hook_arenas(void)
{
    if (!python_layout()->tstate_datastack_top || usual_arenas.allocate) return;
    if (!PYTHON_BIND(api, PyObject_GetArenaAllocator) || !PYTHON_BIND(api, PyObject_SetArenaAllocator)) return;
    api.PyObject_GetArenaAllocator(&usual_arenas);
    api.PyObject_SetArenaAllocator(&(struct arena_allocator){usual_arenas.context, allocate_arena, usual_arenas.free});
}

static void unhook_arenas(void)
{
    if (!usual_arenas.allocate) return;
    struct arena_allocator arenas;
    api.PyObject_GetArenaAllocator(&arenas);
    if (arenas.allocate != allocate_arena) return;
    api.PyObject_SetArenaAllocator(&usual_arenas);
    usual_arenas = (struct arena_allocator){0};
}

void frame_hooks_install(void)
{
    current_tstate = interpreter_symbol("_PyThreadState_UncheckedGet");
    if (!current_tstate) return;
    usual_evaluator = interpreter_symbol("_PyEval_EvalFrameDefault");
    replace_evaluators(usual_evaluator, evaluate);
    hook_arenas();
}

void frame_hooks_remove(void)
{
    unhook_arenas();
    replace_evaluators(evaluate, usual_evaluator);
}
