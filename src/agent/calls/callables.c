#include "agent/calls/callables.h"

#include <string.h>

#include "agent/calls/python.h"
#include "util/alloc.h"

/* What follows the object's header in a PyCFunctionObject and in a PyMethodDescrObject. */
struct builtin {
    const char *const *name;
    void *self, *module;
};
struct descriptor {
    void *type, *name_object, *qualified_name;
    const char *const *name;
};

enum attribute {
    ATTRIBUTE_CALL,
    ATTRIBUTE_NAME,
    ATTRIBUTE_QUALIFIED_NAME,
    ATTRIBUTE_MODULE,
    ATTRIBUTE_CLASS,
    ATTRIBUTE_SELF,
    ATTRIBUTE_COUNT,
};

static struct {
    void *(*PyObject_GenericGetAttr)(void *object, void *name);
    void *(*PyDict_GetItem)(void *dict, void *key);
    void *(*PyDict_GetItemString)(void *dict, const char *key);
    void *(*PyImport_GetModuleDict)(void);
    void *(*PyModule_GetDict)(void *module);
    void (*PyErr_Clear)(void);
    void *PyFunction_Type, *PyMethod_Type, *PyCFunction_Type, *PyModule_Type;
    void *PyGetSetDescr_Type, *PyMemberDescr_Type, *PyWrapperDescr_Type;
    void *PyCMethod_Type, *PyMethodDescr_Type, *PyInstanceMethod_Type, *PyInstance_Type, *PyClass_Type; /* or NULL */
} api;

static void *(*look_up)(void *type, void *name);
static void *attributes[ATTRIBUTE_COUNT];

static bool bind(void)
{
    (void)PYTHON_BIND(api, PyCMethod_Type);
    (void)PYTHON_BIND(api, PyMethodDescr_Type);
    (void)PYTHON_BIND(api, PyInstanceMethod_Type);
    (void)PYTHON_BIND(api, PyInstance_Type);
    (void)PYTHON_BIND(api, PyClass_Type);
    look_up = interpreter_symbol("_PyType_Lookup");
    return look_up && PYTHON_BIND(api, PyObject_GenericGetAttr) && PYTHON_BIND(api, PyDict_GetItem) &&
           PYTHON_BIND(api, PyDict_GetItemString) && PYTHON_BIND(api, PyImport_GetModuleDict) &&
           PYTHON_BIND(api, PyModule_GetDict) && PYTHON_BIND(api, PyErr_Clear) && PYTHON_BIND(api, PyFunction_Type) &&
           PYTHON_BIND(api, PyMethod_Type) && PYTHON_BIND(api, PyCFunction_Type) && PYTHON_BIND(api, PyModule_Type) &&
           PYTHON_BIND(api, PyGetSetDescr_Type) && PYTHON_BIND(api, PyMemberDescr_Type) &&
           PYTHON_BIND(api, PyWrapperDescr_Type);
}

/* The strings are never released: the interpreter has them all anyway, and a hook may run after the agent stops. */
bool callables_init(void)
{
    static const char *const names[ATTRIBUTE_COUNT] = {
        [ATTRIBUTE_CALL] = "__call__",
        [ATTRIBUTE_NAME] = "__name__",
        [ATTRIBUTE_QUALIFIED_NAME] = "__qualname__",
        [ATTRIBUTE_MODULE] = "__module__",
        [ATTRIBUTE_CLASS] = "__objclass__",
        [ATTRIBUTE_SELF] = "__self__",
    };
    void *(*intern)(const char *) =
        interpreter_symbol(python_layout()->string_length ? "PyUnicode_InternFromString" : "PyString_InternFromString");
    if (!intern || !bind()) return false;
    for (enum attribute attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++) {
        attributes[attribute] = intern(names[attribute]);
        if (attributes[attribute]) continue;
        api.PyErr_Clear();
        return false;
    }
    return true;
}

bool callables_is_counted_type(void *type)
{
    const void *others[] = {api.PyFunction_Type,    api.PyMethod_Type,         api.PyCFunction_Type, api.PyCMethod_Type,
                            api.PyMethodDescr_Type, api.PyInstanceMethod_Type, api.PyInstance_Type,  api.PyClass_Type};
    for (size_t i = 0; i < ARRAY_LENGTH(others); i++)
        if (type == others[i]) return false;
    const void *method = python_is_metatype(type) ? NULL : look_up(type, attributes[ATTRIBUTE_CALL]);
    return method && python_type(method) != api.PyFunction_Type;
}

void *callables_own_wrapper(void *type)
{
    void *dict = python_type_tail(type)->dict,
         *method = dict ? api.PyDict_GetItem(dict, attributes[ATTRIBUTE_CALL]) : NULL;
    return method && python_type(method) == api.PyWrapperDescr_Type ? method : NULL;
}

/* A class that is written in Python has its built-in methods from a base. */
static void append_type(struct text *text, const void *type)
{
    while (!PYTHON_FIELD(void *, type, type_methods) && PYTHON_FIELD(void *, type, type_base))
        type = PYTHON_FIELD(void *, type, type_base);
    text_append(text, PYTHON_FIELD(const char *, type, type_name));
}

void callables_name_builtin(struct text *name, const void *builtin)
{
    const struct builtin *body = &PYTHON_FIELD(struct builtin, builtin, object_body);
    name->size = 0;
    if (!text_append_object(name, (uintptr_t)body->module) && body->self)
        append_type(name, python_is_type(body->self) ? body->self : python_type(body->self));
    if (name->size) text_append(name, ".");
    text_append(name, *body->name);
}

static void name_descriptor(struct text *name, const void *descriptor)
{
    const struct descriptor *body = &PYTHON_FIELD(struct descriptor, descriptor, object_body);
    append_type(name, body->type);
    text_append(name, ".");
    text_append(name, *body->name);
}

static void release(void **object)
{
    python.Py_DecRef(*object);
}
#define AUTO_RELEASE CLEANUP(release)

/* A new reference, or NULL. It runs neither a property nor __getattr__(), which the program could notice. */
static void *get_attribute(void *object, enum attribute attribute)
{
    void *type = python_type(object), *found = look_up(type, attributes[attribute]);
    bool is_plain = found
                        ? python_type(found) == api.PyGetSetDescr_Type ||
                              python_type(found) == api.PyMemberDescr_Type || !python_type_tail(python_type(found))->get
                        : PYTHON_FIELD(int64_t, type, type_dict_offset) != 0;
    void *value = is_plain ? api.PyObject_GenericGetAttr(object, attributes[attribute]) : NULL;
    if (is_plain && !value) api.PyErr_Clear();
    return value;
}

/* For an older ufunc, which has no __module__: appends its type's package, if that exports it under its name. */
static bool append_exporter(struct text *name, void *object, void *own_name)
{
    const char *type_name = PYTHON_FIELD(const char *, python_type(object), type_name);
    char package[CALLS_LONGEST_NAME];
    size_t size = strcspn(type_name, ".");
    /* A shutdown takes the modules away, and some releases then abort if they are asked for them. */
    if (!type_name[size] || size >= sizeof package || !python.Py_IsInitialized()) return false;
    *(char *)mempcpy(package, type_name, size) = '\0';
    void *module = api.PyDict_GetItemString(api.PyImport_GetModuleDict(), package);
    if (!module || python_type(module) != api.PyModule_Type ||
        api.PyDict_GetItem(api.PyModule_GetDict(module), own_name) != object)
        return false;
    text_append(name, package);
    return true;
}

/* `module.name`; without a module, `type name`; and without a name, `type.__call__`. */
static void name_object(struct text *name, void *object)
{
    AUTO_RELEASE void *own_name = get_attribute(object, ATTRIBUTE_NAME);
    if (!own_name || !python_is_plain_string(own_name)) {
        text_append(name, PYTHON_FIELD(const char *, python_type(object), type_name));
        text_append(name, ".__call__");
        return;
    }
    AUTO_RELEASE void *module = get_attribute(object, ATTRIBUTE_MODULE);
    bool has_module = text_append_object(name, (uintptr_t)module) || append_exporter(name, object, own_name);
    if (!has_module) text_append(name, PYTHON_FIELD(const char *, python_type(object), type_name));
    text_append(name, has_module ? "." : " ");
    AUTO_RELEASE void *qualified_name = get_attribute(object, ATTRIBUTE_QUALIFIED_NAME);
    if (!text_append_object(name, (uintptr_t)qualified_name)) text_append_object(name, (uintptr_t)own_name);
}

/* A slot of a C type, such as object.__init__, whether it is bound or not. */
static bool name_slot(struct text *name, void *callable)
{
    if (!look_up(python_type(callable), attributes[ATTRIBUTE_CLASS])) return false;
    AUTO_RELEASE void *owner = get_attribute(callable, ATTRIBUTE_CLASS);
    AUTO_RELEASE void *own_name = get_attribute(callable, ATTRIBUTE_NAME);
    if (!owner || !python_is_type(owner) || !own_name || !python_is_plain_string(own_name)) return false;
    text_append(name, PYTHON_FIELD(const char *, owner, type_name));
    text_append(name, ".");
    return text_append_object(name, (uintptr_t)own_name);
}

enum naming {
    NAMING_REFUSED,
    NAMING_DONE,
    NAMING_FORWARDS, /* it is a __call__ slot, so the object that it belongs to gives the name */
};

static enum naming name_callable(struct text *name, void *callable)
{
    if (python_type(callable) == api.PyMethod_Type) callable = PYTHON_FIELD(void *, callable, object_body);
    void *type = python_type(callable);
    name->size = 0;
    if (type == api.PyCFunction_Type || type == api.PyCMethod_Type)
        callables_name_builtin(name, callable);
    else if (type == api.PyMethodDescr_Type)
        name_descriptor(name, callable);
    else if (!callables_is_counted_type(type))
        return NAMING_REFUSED;
    else if (name_slot(name, callable))
        return text_has_suffix(name, ".__call__") ? NAMING_FORWARDS : NAMING_DONE;
    else
        name_object(name, callable);
    return NAMING_DONE;
}

bool callables_name(struct text *name, void *callable, void *first_argument)
{
    enum naming naming = name_callable(name, callable);
    if (naming != NAMING_FORWARDS) return naming == NAMING_DONE;
    AUTO_RELEASE void *self = get_attribute(callable, ATTRIBUTE_SELF);
    void *object = self ? self : first_argument;
    return !object || name_callable(name, object) != NAMING_REFUSED;
}
