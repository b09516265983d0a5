#include "agent/calls/code_identity.h"

#include "agent/calls/python.h"
#include "cpython/strings.h"
#include "util/macros.h"

enum {
    MOST_NESTING = 3,     /* of tuples among the constants */
    MOST_CLASSES = 64,    /* searched for a method */
    FIRST_CODE_UNITS = 64 /* searched for a column */
};

/* The members before co_varnames, up to 3.10. From 3.11 the last two follow the object's size. */
struct code_tables {
    uint64_t bytecode, constants, names;
};

/* What follows the header of a function object, from 3.10. */
struct function {
    uint64_t globals, builtins, name, qualified_name;
};

static struct {
    void *(*PyDict_GetItem)(void *dict, void *key);
    void *(*PyFunction_GetCode)(void *function);
    int64_t (*PyObject_Hash)(void *object);
    int (*PyCode_Addr2Location)(void *code, int offset, int *line, int *column, int *end_line, int *end_column);
    void *PyFunction_Type, *PyFloat_Type, *PyLong_Type, *PyInt_Type;
} api;

bool code_identity_bind(void)
{
    (void)PYTHON_BIND(api, PyCode_Addr2Location);
    (void)PYTHON_BIND(api, PyInt_Type);
    return PYTHON_BIND(api, PyDict_GetItem) && PYTHON_BIND(api, PyFunction_GetCode) &&
           PYTHON_BIND(api, PyObject_Hash) && PYTHON_BIND(api, PyFunction_Type) && PYTHON_BIND(api, PyFloat_Type) &&
           PYTHON_BIND(api, PyLong_Type);
}

enum code_identity_kind code_identity_kind(const struct text *name, const struct text *file)
{
    if (text_has_suffix(name, "<module>")) return CODE_UNIQUE;
    if (text_has_prefix(file, "<") && !text_has_prefix(file, "<frozen ")) return CODE_GENERATED;
    return text_has_suffix(name, ">") ? CODE_ANONYMOUS : CODE_UNIQUE;
}

static struct code_tables tables_of(uint64_t code)
{
    if (!python_layout()->code_bytecode) return (&PYTHON_FIELD(struct code_tables, code, code_local_names))[-1];
    /* From 3.11 the bytecode changes as it runs. Use the line table instead, which has columns too. */
    struct code_tables tables = PYTHON_FIELD(struct code_tables, code, object_size);
    tables.bytecode = PYTHON_FIELD(uint64_t, code, code_lines);
    return tables;
}

uint64_t code_identity_token(uint64_t code)
{
    return tables_of(code).bytecode;
}

uint64_t code_identity_function_name(uint64_t frame)
{
    /* In a frame, the function is the member before the globals. */
    uint64_t function = python_layout()->frame_owner
                            ? (&PYTHON_FIELD(uint64_t, frame, frame_globals))[-1] & ~(uint64_t)OBJECT_TAG_BITS
                            : 0;
    if (function && python_type((void *)function) == api.PyFunction_Type)
        return PYTHON_FIELD(struct function, function, object_body).qualified_name;
    return PYTHON_FIELD(uint64_t, python_code(frame), code_name);
}

/* PyDict_GetItem() leaves an exception that is under way as it is. */
static bool defines(const void *type, uint64_t code)
{
    void *dict = python_type_tail(type)->dict;
    void *method = dict ? api.PyDict_GetItem(dict, PYTHON_FIELD(void *, code, code_name)) : NULL;
    return method && python_type(method) == api.PyFunction_Type && (uintptr_t)api.PyFunction_GetCode(method) == code;
}

void code_identity_append_class(struct text *name, uint64_t frame)
{
    uint64_t code = python_code(frame);
    if (python_layout()->frame_owner || PYTHON_FIELD(int32_t, code, code_argument_count) < 1 ||
        !python_is_plain_string(PYTHON_FIELD(void *, code, code_name)))
        return;
    const void *self = PYTHON_FIELD(void *, frame, frame_locals), *type = self ? python_type(self) : NULL;
    for (int i = 0; type && i < MOST_CLASSES; i++, type = python_type_tail(type)->base) {
        if (!defines(type, code)) continue;
        text_append(name, PYTHON_FIELD(const char *, type, type_name));
        text_append(name, ".");
        return;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): `nesting` bounds it */
static uint64_t hash_object(uint64_t hash, uint64_t object, int nesting)
{
    const void *type = python_type((void *)object);
    struct characters bytes;
    if (strings_locate_bytes(python_reader(), object, &bytes))
        return text_hash_bytes(hash, (void *)bytes.address, bytes.count);
    if (type == api.PyLong_Type || type == api.PyInt_Type || type == api.PyFloat_Type)
        return text_hash_bytes(hash, &(int64_t){api.PyObject_Hash((void *)object)}, sizeof(int64_t));
    if (nesting < MOST_NESTING && object_has_flag(python_reader(), object, TYPE_IS_TUPLE))
        for (int64_t i = 0; i < PYTHON_FIELD(int64_t, object, object_size); i++)
            hash = hash_object(hash, (&PYTHON_FIELD(uint64_t, object, tuple_items))[i], nesting + 1);

    struct text text;
    text.size = 0;
    text_append_object(&text, object);
    text_append(&text, PYTHON_FIELD(const char *, type, type_name));
    return text_hash(hash, &text);
}

uint32_t code_identity_digest(uint64_t code)
{
    struct code_tables tables = tables_of(code);
    uint64_t hash = hash_object(TEXT_HASH_START, tables.bytecode, 0);
    hash = hash_object(hash_object(hash, tables.constants, 0), tables.names, 0);
    hash = hash_object(hash, PYTHON_FIELD(uint64_t, code, code_local_names), 0);
    return (uint32_t)(hash ^ hash >> 32) | 1;
}

uint32_t code_identity_column(uint64_t code)
{
    if (!api.PyCode_Addr2Location) return 0;
    int first = 0, units = (int)MIN(PYTHON_FIELD(int64_t, code, object_size), FIRST_CODE_UNITS);
    for (int unit = 0; unit < units; unit++) {
        int line, column, end_line, end_column;
        api.PyCode_Addr2Location((void *)code, unit * (int)sizeof(uint16_t), &line, &column, &end_line, &end_column);
        if (line == PYTHON_FIELD(int32_t, code, code_first_line) && column > 0 && (!first || column < first))
            first = column;
    }
    return (uint32_t)first;
}
