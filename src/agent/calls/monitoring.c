#include <stddef.h>

#include "agent/calls/callables.h"
#include "agent/calls/functions.h"
#include "agent/calls/globals.h"
#include "agent/calls/hooks.h"
#include "agent/calls/python.h"
#include "agent/calls/threads.h"
#include "util/alloc.h"

enum {
    TOOL_COUNT = 6,
    METHOD_FASTCALL = 0x80,
    CODE_ARGUMENT = 0,
    CALLABLE_ARGUMENT = 2,
    VALUE_ARGUMENT = 2,
    FIRST_ARGUMENT = 3,
};

typedef void *callback(void *self, void *const *arguments, size_t count, void *keywords);

struct method_definition {
    const char *name;
    callback *function;
    int flags;
    const char *doc;
};

static struct {
    void *(*PySys_GetObject)(const char *name);
    void *(*PyObject_GetAttrString)(void *object, const char *name);
    void *(*PyObject_CallMethod)(void *object, const char *name, const char *format, ...);
    void *(*PyCFunction_NewEx)(struct method_definition *definition, void *self, void *module);
    long (*PyLong_AsLong)(void *object);
    void (*PyErr_Clear)(void);
} api;

static void *none; /* immortal, so a callback returns it without counting */
static void *interpreter, *monitoring, *own_name;
static int tool;

/* The newest frame, or 0 if the event is of other code: compiled functions can raise these events too. */
static uint64_t frame_of(void *const *arguments)
{
    uint64_t frame = python_frame(python.PyThreadState_Get());
    return frame && python_code(frame) == (uintptr_t)arguments[CODE_ARGUMENT] ? frame : 0;
}

#define CALLBACK(name)                                                                                     \
    __attribute__((flatten)) static void *name(__attribute__((unused)) void *self, void *const *arguments, \
                                               __attribute__((unused)) size_t count,                       \
                                               __attribute__((unused)) void *keywords)

/* The newest interpreter is at the head of the list. */
static void look_for_subinterpreters(void)
{
    if (*(void *_Atomic *)agent_header()->runtime.interpreters != interpreter)
        globals_add_finding(CALLS_FOUND_SUBINTERPRETER);
}

CALLBACK(on_enter)
{
    struct call_stack *stack = threads_current();
    if (stack) look_for_subinterpreters();
    uint64_t frame = frame_of(arguments);
    if (stack && frame) call_stack_enter(stack, frame);
    return none;
}

CALLBACK(on_leave)
{
    struct call_stack *stack = threads_current();
    uint64_t frame = frame_of(arguments);
    if (stack && frame) call_stack_leave(stack, frame, 0);
    return none;
}

CALLBACK(on_yield)
{
    struct call_stack *stack = threads_current();
    uint64_t frame = frame_of(arguments);
    if (stack && frame) call_stack_leave(stack, frame, (uintptr_t)arguments[VALUE_ARGUMENT]);
    return none;
}

CALLBACK(on_call)
{
    struct text name;
    bool counts = agent_is_active() && callables_name(&name, arguments[CALLABLE_ARGUMENT], arguments[FIRST_ARGUMENT]);
    struct call_stack *stack = counts ? threads_current() : NULL;
    uint64_t frame = stack ? frame_of(arguments) : 0;
    if (frame) call_stack_enter_builtin(stack, frame, functions_of_builtin(&stack->functions, &name));
    return none;
}

/* The interpreter raises this event after calling anything that is not a Python function. */
CALLBACK(on_call_end)
{
    struct call_stack *stack = python_is_type(arguments[CALLABLE_ARGUMENT]) ? NULL : threads_current();
    uint64_t frame = stack ? frame_of(arguments) : 0;
    if (frame) call_stack_leave_builtin(stack, frame);
    return none;
}

static struct method_definition callbacks[] = {
    {"PY_START", on_enter, METHOD_FASTCALL, NULL},   {"PY_RESUME", on_enter, METHOD_FASTCALL, NULL},
    {"PY_THROW", on_enter, METHOD_FASTCALL, NULL},   {"PY_RETURN", on_leave, METHOD_FASTCALL, NULL},
    {"PY_YIELD", on_yield, METHOD_FASTCALL, NULL},   {"PY_UNWIND", on_leave, METHOD_FASTCALL, NULL},
    {"CALL", on_call, METHOD_FASTCALL, NULL},        {"C_RETURN", on_call_end, METHOD_FASTCALL, NULL},
    {"C_RAISE", on_call_end, METHOD_FASTCALL, NULL},
};

static bool bind(void)
{
    none = interpreter_symbol("_Py_NoneStruct");
    return none && PYTHON_BIND(api, PySys_GetObject) && PYTHON_BIND(api, PyObject_GetAttrString) &&
           PYTHON_BIND(api, PyObject_CallMethod) && PYTHON_BIND(api, PyCFunction_NewEx) &&
           PYTHON_BIND(api, PyLong_AsLong) && PYTHON_BIND(api, PyErr_Clear);
}

/* Drops the result of a call, or its exception. */
static bool succeeded(void *result)
{
    if (!result) api.PyErr_Clear();
    python.Py_DecRef(result);
    return result != NULL;
}

/* The object that names a tool, for comparison only. */
static void *name_of_tool(int id)
{
    void *name = api.PyObject_CallMethod(monitoring, "get_tool", "i", id);
    succeeded(name);
    return name;
}

/* 0 on failure. */
static long event_named(const char *name)
{
    void *events = api.PyObject_GetAttrString(monitoring, "events");
    void *number = events ? api.PyObject_GetAttrString(events, name) : NULL;
    long event = number ? api.PyLong_AsLong(number) : 0;
    python.Py_DecRef(events);
    return succeeded(number) ? event : 0;
}

static bool register_callback(long event, void *callable)
{
    return succeeded(api.PyObject_CallMethod(monitoring, "register_callback", "ilO", tool, event, callable));
}

static long listen_for(struct method_definition *definition)
{
    void *callable = api.PyCFunction_NewEx(definition, NULL, NULL);
    if (!callable) return succeeded(NULL);
    /* The usual entry point checks the depth of recursion, and so could raise an error in the program. */
    PYTHON_FIELD(callback *, callable, builtin_vectorcall) = definition->function;
    long event = event_named(definition->name);
    bool registered = event && register_callback(event, callable);
    python.Py_DecRef(callable);
    return registered ? event : 0;
}

static bool listen(void)
{
    long events = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(callbacks); i++) {
        bool of_builtins = callbacks[i].function == on_call || callbacks[i].function == on_call_end;
        if (of_builtins && !globals.settings.builtins) continue;
        long event = listen_for(&callbacks[i]);
        if (!event) return false;
        events |= event;
    }
    return succeeded(api.PyObject_CallMethod(monitoring, "set_events", "il", tool, events));
}

/* Tries the two ids that are reserved for no kind of tool. PROFILER_ID stays free for the program's own cProfile. */
static bool claim_tool(void)
{
    for (tool = 4; tool >= 3; tool--) {
        if (!succeeded(api.PyObject_CallMethod(monitoring, "use_tool_id", "is", tool, "pyprof"))) continue;
        own_name = name_of_tool(tool);
        python.Py_IncRef(own_name);
        return true;
    }
    return false;
}

static void register_thread(void *tstate)
{
    if (PYTHON_FIELD(void *, tstate, tstate_profile) || PYTHON_FIELD(void *, tstate, tstate_trace))
        globals_add_finding(CALLS_FOUND_TOOL);
    threads_register(tstate);
}

static void register_threads(void)
{
    python_each_thread(interpreter, register_thread);
    look_for_subinterpreters();
}

static void do_nothing(void)
{
}

static void remove_callbacks(void)
{
    if (globals_interpreter_restarted()) {
        globals_add_finding(CALLS_DISPLACED);
        return;
    }
    if (name_of_tool(tool) == own_name) {
        succeeded(api.PyObject_CallMethod(monitoring, "set_events", "ii", tool, 0));
        for (size_t i = 0; i < ARRAY_LENGTH(callbacks); i++) register_callback(event_named(callbacks[i].name), none);
        succeeded(api.PyObject_CallMethod(monitoring, "free_tool_id", "i", tool));
    } else {
        globals_add_finding(CALLS_DISPLACED);
    }
    python_run_exclusively(do_nothing);
    python.Py_DecRef(own_name);
    python.Py_DecRef(monitoring);
}

static bool install_callbacks(void)
{
    interpreter = PYTHON_FIELD(void *, python.PyThreadState_Get(), tstate_interp);
    monitoring = bind() ? api.PySys_GetObject("monitoring") : NULL;
    if (!monitoring) return agent_fail("the interpreter has no sys.monitoring; `pyprof record` needs none");
    for (int id = 0; id < TOOL_COUNT; id++)
        if (name_of_tool(id) != none) globals_add_finding(CALLS_FOUND_TOOL);
    if (!claim_tool())
        return agent_fail("other tools hold the ids 3 and 4 of sys.monitoring; end one, or use `pyprof record`");
    python.Py_IncRef(monitoring);
    if (!listen()) {
        remove_callbacks();
        return agent_fail("the program refused the callbacks of sys.monitoring, as an audit hook can; "
                          "`pyprof record` needs none");
    }
    python_run_exclusively(register_threads);
    return true;
}

const struct hooks monitoring_hooks = {install_callbacks, remove_callbacks, NULL};
