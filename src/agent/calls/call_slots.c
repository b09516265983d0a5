#include "agent/calls/call_slots.h"

#include <string.h>

#include "agent/calls/callables.h"
#include "agent/calls/functions.h"
#include "agent/calls/globals.h"
#include "agent/calls/python.h"
#include "agent/calls/threads.h"
#include "util/alloc.h"

enum {
    MOST_SLOTS = 512,
    MOST_SUBCLASSING = 64,
    TYPE_HAS_VECTORCALL = 1 << 11,
};

typedef void *call_function(void *callable, void *arguments, void *keywords);

/* A PyTypeObject from tp_name on. */
struct type_head {
    const char *name;
    void *between[12];
    call_function *call;
};

static struct {
    int (*PyDict_Next)(void *dict, int64_t *position, void **key, void **value);
    int64_t (*PyDict_Size)(void *dict);
    void *(*PyImport_GetModuleDict)(void);
    void *(*PyObject_GetAttrString)(void *object, const char *name);
    int (*PyType_Ready)(void *type);
    void (*PyErr_Clear)(void);
    int (*Py_EnterRecursiveCall)(const char *where); /* these two may be NULL */
    void (*Py_LeaveRecursiveCall)(void);
    void *PyBaseObject_Type;
} api;

/* Each slot has an entry point of its own, and is never reused: subtypes and extensions may copy the pointer. */
static struct slot {
    call_function *original;
    const void *vectorcall_type; /* the type whose flag was cleared, for comparison only; or NULL */
} slots[MOST_SLOTS];
static size_t slot_count;
static bool installed;
static const void *profile_function;
static int64_t module_count;

static struct call_stack *counting_stack(const void *tstate)
{
    bool counts = installed && agent_is_active() && PYTHON_FIELD(void *, tstate, tstate_profile) == profile_function &&
                  !PYTHON_FIELD(int, tstate, tstate_tracing);
    return counts ? threads_current() : NULL;
}

/* Returns the calling frame, or 0 if the call is not counted. */
__attribute__((noinline)) static uint64_t enter(void *callable, void *arguments)
{
    const void *tstate = python.PyThreadState_Get();
    struct call_stack *stack = counting_stack(tstate);
    uint64_t frame = stack ? python_frame(tstate) : 0;
    if (!frame || call_stack_is_in_builtin(stack, frame)) return 0;
    struct text name;
    bool has_argument = arguments && PYTHON_FIELD(int64_t, arguments, object_size);
    if (!callables_name(&name, callable, has_argument ? PYTHON_FIELD(void *, arguments, tuple_items) : NULL)) return 0;
    stack = counting_stack(tstate);
    if (stack) call_stack_enter_builtin(stack, frame, functions_of_builtin(&stack->functions, &name));
    return stack ? frame : 0;
}

__attribute__((noinline)) static void *call_through(void *callable, void *arguments, void *keywords,
                                                    const struct slot *slot)
{
    uint64_t frame = enter(callable, arguments);
    /* Unlike a vectorcall, a call through tp_call has used up one level of the program's recursion limit. */
    bool gives_level_back = slot->vectorcall_type && api.Py_LeaveRecursiveCall;
    if (gives_level_back) api.Py_LeaveRecursiveCall();
    void *result = slot->original(callable, arguments, keywords);
    if (gives_level_back) api.Py_EnterRecursiveCall("");
    struct call_stack *stack = frame ? counting_stack(python.PyThreadState_Get()) : NULL;
    if (stack) call_stack_leave_builtin(stack, frame);
    return result;
}

/* These macros apply `each` to the octal numbers below MOST_SLOTS. */
#define EIGHT(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define SIXTY_FOUR(each, n) \
    EIGHT(each, n##0)       \
    EIGHT(each, n##1)       \
    EIGHT(each, n##2) EIGHT(each, n##3) EIGHT(each, n##4) EIGHT(each, n##5) EIGHT(each, n##6) EIGHT(each, n##7)
#define EACH_SLOT(each)  \
    SIXTY_FOUR(each, 00) \
    SIXTY_FOUR(each, 01) \
    SIXTY_FOUR(each, 02) \
    SIXTY_FOUR(each, 03) SIXTY_FOUR(each, 04) SIXTY_FOUR(each, 05) SIXTY_FOUR(each, 06) SIXTY_FOUR(each, 07)

#define DEFINE_ENTRY(number)                                                     \
    static void *entry_##number(void *callable, void *arguments, void *keywords) \
    {                                                                            \
        return call_through(callable, arguments, keywords, &slots[number]);      \
    }
#define LIST_ENTRY(number) entry_##number,

EACH_SLOT(DEFINE_ENTRY)
static call_function *const entries[MOST_SLOTS] = {EACH_SLOT(LIST_ENTRY)};

static const struct slot *slot_behind(call_function *function)
{
    for (size_t i = 0; i < slot_count; i++)
        if (entries[i] == function) return &slots[i];
    return NULL;
}

static call_function *entry_for(struct slot wanted)
{
    for (size_t i = 0; i < slot_count; i++)
        if (slots[i].original == wanted.original && slots[i].vectorcall_type == wanted.vectorcall_type)
            return entries[i];
    if (slot_count == MOST_SLOTS) return NULL;
    slots[slot_count] = wanted;
    return entries[slot_count++];
}

/* Also updates the __call__ wrapper, whose last member is the function: Python subclasses copy their slot from it. */
static void replace_call(void *type, call_function *new)
{
    call_function **call = &PYTHON_FIELD(struct type_head, type, type_name).call;
    char *wrapper = callables_own_wrapper(type);
    if (wrapper) {
        int64_t size = (&PYTHON_FIELD(int64_t, python_type(wrapper), type_name))[1]; /* tp_basicsize */
        call_function **wrapped = (call_function **)(wrapper + size) - 1;
        if (*wrapped == *call) *wrapped = new;
    }
    *call = new;
}

/* functools.partial flattens nested partials, and recognises them by this slot. A hook would visibly change that. */
static bool relies_on_slot(const void *type)
{
    for (; type; type = python_type_tail(type)->base)
        if (strcmp(PYTHON_FIELD(const char *, type, type_name), "functools.partial") == 0) return true;
    return false;
}

static void hook(void *type)
{
    call_function *call = PYTHON_FIELD(struct type_head, type, type_name).call;
    if (!call || slot_behind(call) || !callables_is_counted_type(type)) return;
    if (relies_on_slot(type)) {
        globals_add_finding(CALLS_FOUND_PARTIAL);
        return;
    }
    uint64_t *flags = &PYTHON_FIELD(uint64_t, type, type_flags);
    call_function *entry = entry_for((struct slot){call, *flags & TYPE_HAS_VECTORCALL ? type : NULL});
    if (!entry) {
        globals_add_finding(CALLS_LOST);
        return;
    }
    replace_call(type, entry);
    *flags &= ~(uint64_t)TYPE_HAS_VECTORCALL;
}

static void unhook(void *type)
{
    const struct slot *slot = slot_behind(PYTHON_FIELD(struct type_head, type, type_name).call);
    if (!slot) return;
    replace_call(type, slot->original);
    if (slot->vectorcall_type == type) PYTHON_FIELD(uint64_t, type, type_flags) |= TYPE_HAS_VECTORCALL;
}

/* A type has weak references to its subclasses: in a dict or, in Python 2, in a list. */
static bool next_reference(void *references, int64_t *position, void **reference)
{
    if (!references) return false;
    if (object_has_flag(python_reader(), (uintptr_t)references, TYPE_IS_DICT))
        return api.PyDict_Next(references, position, NULL, reference);
    if (*position >= PYTHON_FIELD(int64_t, references, object_size)) return false;
    *reference = PYTHON_FIELD(void **, references, list_items)[(*position)++];
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static void each_type(void *type, void (*visit)(void *type), int depth)
{
    visit(type);
    void *reference;
    for (int64_t position = 0;
         depth < MOST_SUBCLASSING && next_reference(python_type_tail(type)->subclasses, &position, &reference);) {
        void *subclass = PYTHON_FIELD(void *, reference, object_body); /* None once it has died */
        if (python_is_type(subclass) && python_type_tail(subclass)->base == type) each_type(subclass, visit, depth + 1);
    }
}

/* Python 2 lists the type of bound slots, such as `f.__call__`, as a subclass only once it has been readied. */
static void list_method_wrappers(void)
{
    void *wrapper = api.PyObject_GetAttrString(api.PyBaseObject_Type, "__call__");
    if (!wrapper || api.PyType_Ready(python_type(wrapper)) != 0) api.PyErr_Clear();
    python.Py_DecRef(wrapper);
}

void call_slots_install(const void *own_profile_function)
{
    profile_function = own_profile_function;
    if (!PYTHON_BIND(api, Py_EnterRecursiveCall) || !PYTHON_BIND(api, Py_LeaveRecursiveCall))
        api.Py_LeaveRecursiveCall = NULL;
    installed = PYTHON_BIND(api, PyDict_Next) && PYTHON_BIND(api, PyDict_Size) &&
                PYTHON_BIND(api, PyImport_GetModuleDict) && PYTHON_BIND(api, PyBaseObject_Type) &&
                PYTHON_BIND(api, PyObject_GetAttrString) && PYTHON_BIND(api, PyType_Ready) &&
                PYTHON_BIND(api, PyErr_Clear);
    if (!installed) return;
    list_method_wrappers();
    each_type(api.PyBaseObject_Type, hook, 0);
}

void call_slots_remove(void)
{
    if (EXCHANGE(installed, false) && !globals_interpreter_restarted()) each_type(api.PyBaseObject_Type, unhook, 0);
}

/* Python 3 ends the import of every extension with one of two built-in functions. Python 2 imports with no event. */
static bool has_imported(const void *builtin)
{
    if (python_layout()->string_length) {
        const char *name = builtin ? *PYTHON_FIELD(const char **, builtin, object_body) : "";
        return *name == 'e' && (strcmp(name, "exec_dynamic") == 0 || strcmp(name, "exec_builtin") == 0);
    }
    if (!python.Py_IsInitialized()) return false;
    int64_t count = api.PyDict_Size(api.PyImport_GetModuleDict());
    return EXCHANGE(module_count, count) != count;
}

__attribute__((noinline)) void call_slots_hook_new_types(const void *builtin)
{
    if (installed && has_imported(builtin)) each_type(api.PyBaseObject_Type, hook, 0);
}
