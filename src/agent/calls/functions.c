#include "agent/calls/functions.h"

#include <string.h>
#include <sys/param.h>

#include "agent/calls/python.h"
#include "agent/calls/session.h"
#include "cpython/strings.h"

enum {
    MOST_CACHED = 1 << 16,
    MOST_FUNCTIONS = 1 << 19,
};
#define TYPE_IS_TYPE (UINT64_C(1) << 31)

/* What follows the object's header in a PyCFunctionObject and in a PyMethodDescrObject. */
struct builtin {
    const char *const *name;
    void *self, *module;
};
struct descriptor {
    void *type, *name_object, *qualified_name;
    const char *const *name;
};

struct text {
    size_t size;
    uint8_t bytes[CALLS_LONGEST_NAME];
};

static struct table by_content;
static uint32_t names_size;

void functions_reset(void)
{
    by_content = (struct table){0};
    names_size = CALLS_FIRST_FUNCTION;
}

void functions_deinit(void)
{
    table_deinit(&by_content);
}

static void append_c_string(struct text *text, const char *string)
{
    while (*string && text->size < sizeof text->bytes) text->bytes[text->size++] = (uint8_t)*string++;
}

static bool append_string(struct text *text, uint64_t object)
{
    struct characters characters;
    size_t size = sizeof text->bytes - text->size;
    if (!object || !strings_locate_name((struct object_reader){.layout = python_layout()}, object, &characters))
        return false;
    if (strings_copy(NULL, characters, text->bytes + text->size, &size)) text->size += size;
    return true;
}

static uint64_t hash(const struct text *text)
{
    uint64_t value = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (size_t i = 0; i < text->size; i++) value = (value ^ text->bytes[i]) * UINT64_C(0x100000001b3);
    return value;
}

static uint32_t publish(struct table_key key, const struct text *name, const struct text *file)
{
    struct calls_function header = {(uint16_t)name->size, (uint16_t)file->size, key.line};
    size_t size = roundup(sizeof header + name->size + file->size, _Alignof(struct calls_function));
    uint32_t function = names_size;
    if (size > CALLS_NAMES_SIZE - function || by_content.count == MOST_FUNCTIONS ||
        !table_put(&by_content, key, function)) {
        session_note(CALLS_LOST);
        return CALLS_TRUNCATED;
    }
    uint8_t *next = mempcpy(session.body->names + function, &header, sizeof header);
    memcpy(mempcpy(next, name->bytes, name->size), file->bytes, file->size);
    names_size += (uint32_t)size;
    return function;
}

__attribute__((noinline)) static uint32_t intern(const struct text *name, const struct text *file, int32_t line)
{
    struct table_key key = {hash(name), hash(file), line};
    pthread_mutex_lock(&session.lock);
    uint32_t function = table_get(&by_content, key);
    if (!function) function = publish(key, name, file);
    pthread_mutex_unlock(&session.lock);
    return function;
}

static bool remember(struct table *cache, struct table_key key, uint32_t function)
{
    return cache->count < MOST_CACHED && table_put(cache, key, function);
}

/* An instance of a subclass could notice that it is kept. */
static bool may_keep(uint64_t string)
{
    return !object_has_flag((struct object_reader){.layout = python_layout()}, string, TYPE_IS_HEAP);
}

__attribute__((noinline)) static uint32_t learn_code(struct table *cache, struct table_key key)
{
    struct text name, file;
    name.size = file.size = 0;
    append_string(&name, key.name);
    append_string(&file, key.file);
    uint32_t function = intern(&name, &file, key.line);
    if (may_keep(key.name) && may_keep(key.file) && remember(cache, key, function)) {
        python.Py_IncRef((void *)key.name);
        python.Py_IncRef((void *)key.file);
    }
    return function;
}

uint32_t functions_of_code(struct table *cache, uint64_t code)
{
    struct table_key key = {PYTHON_FIELD(uint64_t, code, code_name), PYTHON_FIELD(uint64_t, code, code_file),
                            MAX(PYTHON_FIELD(int32_t, code, code_first_line), 0)};
    uint32_t function = table_get(cache, key);
    return function ? function : learn_code(cache, key);
}

/* Extensions make and free the definitions of their functions too, so a built-in is known by its text alone. */
static uint32_t of_member(struct table *cache, struct text *owner, const char *name)
{
    static const struct text no_file;
    if (owner->size) append_c_string(owner, ".");
    append_c_string(owner, name);
    struct table_key key = {.name = hash(owner), .line = CALLS_BUILTIN};
    uint32_t function = table_get(cache, key);
    if (function) return function;
    function = intern(owner, &no_file, CALLS_BUILTIN);
    remember(cache, key, function);
    return function;
}

/* A class that is written in Python has its built-in methods from a base. */
static void append_type(struct text *text, const void *type)
{
    while (!PYTHON_FIELD(void *, type, type_methods) && PYTHON_FIELD(void *, type, type_base))
        type = PYTHON_FIELD(void *, type, type_base);
    append_c_string(text, PYTHON_FIELD(const char *, type, type_name));
}

uint32_t functions_of_builtin(struct table *cache, const void *builtin)
{
    const struct builtin *body = &PYTHON_FIELD(struct builtin, builtin, object_body);
    struct text owner;
    owner.size = 0;
    if (!append_string(&owner, (uintptr_t)body->module) && body->self) {
        const void *type = PYTHON_FIELD(void *, body->self, object_type);
        append_type(&owner, PYTHON_FIELD(uint64_t, type, type_flags) & TYPE_IS_TYPE ? body->self : type);
    }
    return of_member(cache, &owner, *body->name);
}

uint32_t functions_of_descriptor(struct table *cache, const void *descriptor)
{
    const struct descriptor *body = &PYTHON_FIELD(struct descriptor, descriptor, object_body);
    struct text owner;
    owner.size = 0;
    append_type(&owner, body->type);
    return of_member(cache, &owner, *body->name);
}

void functions_release(struct table *cache)
{
    for (uint32_t i = 0; i < cache->capacity && !session_is_orphaned(); i++) {
        const struct table_slot *slot = &cache->slots[i];
        if (!slot->function || slot->line == CALLS_BUILTIN) continue;
        python.Py_DecRef((void *)slot->name);
        python.Py_DecRef((void *)slot->file);
    }
    table_deinit(cache);
}
