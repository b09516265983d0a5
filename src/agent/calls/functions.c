#include "agent/calls/functions.h"

#include <string.h>

#include "agent/calls/namesakes.h"
#include "agent/calls/python.h"
#include "agent/calls/session.h"
#include "util/macros.h"

enum {
    MOST_CACHED = 1 << 16,
    MOST_FUNCTIONS = 1 << 19,
};

/* What a cache holds in place of a function where name, file and line are not enough. No function has these numbers. */
enum {
    CACHED_ANONYMOUS = CALLS_ROOT,
    CACHED_GENERATED = CALLS_SUSPENDED,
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

static uint32_t publish(struct table_key key, struct calls_function header, const struct text *name,
                        const struct text *file)
{
    header.name_size = (uint16_t)name->size;
    header.file_size = (uint16_t)file->size;
    size_t size = ROUND_UP(sizeof header + name->size + file->size, _Alignof(struct calls_function));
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

__attribute__((noinline)) static uint32_t intern(struct calls_function header, const struct text *name,
                                                 const struct text *file)
{
    struct table_key key = {text_hash(TEXT_HASH_START, name), text_hash(TEXT_HASH_START, file) + header.digest,
                            header.first_line};
    pthread_mutex_lock(&session.lock);
    uint32_t function = table_get(&by_content, key);
    if (!function) function = publish(key, header, name, file);
    pthread_mutex_unlock(&session.lock);
    return function;
}

static bool remember(struct table *cache, struct table_key key, uint32_t function)
{
    return cache->count < MOST_CACHED && table_put(cache, key, function);
}

/* The key holds two strings, and keeps them so that their addresses stay theirs. */
static uint32_t remember_code(struct table *cache, struct table_key key, uint32_t function)
{
    if (python_is_plain_string((void *)key.name) && python_is_plain_string((void *)key.file) &&
        remember(cache, key, function)) {
        python.Py_IncRef((void *)key.name);
        python.Py_IncRef((void *)key.file);
    }
    return function;
}

static int32_t first_line_of(uint64_t code)
{
    return MAX(PYTHON_FIELD(int32_t, code, code_first_line), 0);
}

__attribute__((noinline)) static uint32_t learn_code(struct table *cache, struct table_key key)
{
    struct text name, file;
    name.size = file.size = 0;
    text_append_object(&name, key.name);
    text_append_object(&file, key.file);
    switch (namesakes_kind(&name, &file)) {
    case NAMESAKE_ANONYMOUS: return remember_code(cache, key, CACHED_ANONYMOUS);
    case NAMESAKE_GENERATED: return remember_code(cache, key, CACHED_GENERATED);
    default: return remember_code(cache, key, intern((struct calls_function){.first_line = key.line}, &name, &file));
    }
}

__attribute__((noinline)) static uint32_t learn_namesake(struct table *cache, struct table_key key, uint64_t frame,
                                                         bool generated)
{
    uint64_t code = python_code(frame);
    struct text name, file;
    name.size = file.size = 0;
    if (generated) namesakes_append_class(&name, frame);
    text_append_object(&name, key.name);
    text_append_object(&file, PYTHON_FIELD(uint64_t, code, code_file));
    struct calls_function header = {
        .first_line = first_line_of(code), .digest = namesakes_digest(code), .column = namesakes_column(code)};
    return remember_code(cache, key, intern(header, &name, &file));
}

/* The code's address stands in the place of a line. With the token, which is kept, no later code can have the same. */
__attribute__((noinline)) static uint32_t of_namesake(struct table *cache, uint64_t frame, bool generated)
{
    uint64_t code = python_code(frame);
    struct table_key key = {generated ? namesakes_function_name(frame) : PYTHON_FIELD(uint64_t, code, code_name),
                            namesakes_token(code), (int32_t)(code / sizeof(uint64_t) & INT32_MAX)};
    uint32_t function = table_get(cache, key);
    return function ? function : learn_namesake(cache, key, frame, generated);
}

uint32_t functions_of_frame(struct table *cache, uint64_t frame)
{
    uint64_t code = python_code(frame);
    struct table_key key = {PYTHON_FIELD(uint64_t, code, code_name), PYTHON_FIELD(uint64_t, code, code_file),
                            first_line_of(code)};
    uint32_t function = table_get(cache, key);
    if (!function) function = learn_code(cache, key);
    if (function >= CALLS_FIRST_FUNCTION || function == CALLS_TRUNCATED) return function;
    return of_namesake(cache, frame, function == CACHED_GENERATED);
}

/* Extensions make and free the definitions of their functions too, so a built-in is known by its text alone. */
uint32_t functions_of_builtin(struct table *cache, const struct text *name)
{
    static const struct text no_file;
    struct table_key key = {.name = text_hash(TEXT_HASH_START, name), .line = CALLS_BUILTIN};
    uint32_t function = table_get(cache, key);
    if (function) return function;
    function = intern((struct calls_function){.first_line = CALLS_BUILTIN}, name, &no_file);
    remember(cache, key, function);
    return function;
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
