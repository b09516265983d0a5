#include "agent/calls/functions.h"

#include <string.h>

#include "agent/calls/code_identity.h"
#include "agent/calls/globals.h"
#include "agent/calls/python.h"
#include "util/macros.h"

enum {
    MOST_CACHED = 1 << 16,
    MOST_FUNCTIONS = 1 << 19,
};

/* Cached in place of a function's number where name, file and line are ambiguous. No function has these numbers. */
enum {
    CACHED_ANONYMOUS = CALLS_ROOT,
    CACHED_GENERATED = CALLS_SUSPENDED,
};

struct slot {
    uint64_t name, file; /* the addresses of two strings, or hashes of their text */
    int32_t line;
    uint32_t function; /* not part of the key */
};

static struct hash_table by_content;
static uint32_t names_size;

static uint64_t key_of(const void *entry)
{
    const struct slot *slot = entry;
    return slot->name + 3 * slot->file + ((uint64_t)slot->line << 20);
}

static const struct hash_table_type table_type = {sizeof(struct slot), key_of, .least_bits = 6, .most_percent = 50};

/* Returns 0 for a missing key. */
static uint32_t look_up(const struct hash_table *table, struct slot key)
{
    const struct slot *slot;
    HASH_TABLE_PROBE (slot, table, key_of(&key))
        if (slot->name == key.name && slot->file == key.file && slot->line == key.line) return slot->function;
    return 0;
}

static bool add(struct hash_table *table, size_t most, struct slot key, uint32_t function)
{
    if (table->count >= most || !hash_table_reserve(table, &table_type)) return false;
    hash_table_insert(table, &table_type, &(struct slot){key.name, key.file, key.line, function});
    return true;
}

void functions_reset(void)
{
    by_content = (struct hash_table){0};
    names_size = CALLS_FIRST_FUNCTION;
}

void functions_deinit(void)
{
    hash_table_deinit(&by_content, &table_type);
}

static uint32_t publish(struct slot key, struct calls_function header, const struct text *name, const struct text *file)
{
    header.name_size = (uint16_t)name->size;
    header.file_size = (uint16_t)file->size;
    size_t size = ROUND_UP(sizeof header + name->size + file->size, _Alignof(struct calls_function));
    uint32_t function = names_size;
    if (size > CALLS_NAMES_SIZE - function || !add(&by_content, MOST_FUNCTIONS, key, function)) {
        globals_add_finding(CALLS_LOST);
        return CALLS_TRUNCATED;
    }
    uint8_t *next = mempcpy(globals.body->names + function, &header, sizeof header);
    memcpy(mempcpy(next, name->bytes, name->size), file->bytes, file->size);
    names_size += (uint32_t)size;
    return function;
}

__attribute__((noinline)) static uint32_t intern(struct calls_function header, const struct text *name,
                                                 const struct text *file)
{
    struct slot key = {text_hash(TEXT_HASH_START, name), text_hash(TEXT_HASH_START, file) + header.digest,
                       .line = header.first_line};
    pthread_mutex_lock(&globals.lock);
    uint32_t function = look_up(&by_content, key);
    if (!function) function = publish(key, header, name, file);
    pthread_mutex_unlock(&globals.lock);
    return function;
}

/* Takes a reference to the key's two strings, so that no other object can get their addresses. */
static uint32_t remember_code(struct hash_table *cache, struct slot key, uint32_t function)
{
    if (python_is_plain_string((void *)key.name) && python_is_plain_string((void *)key.file) &&
        add(cache, MOST_CACHED, key, function)) {
        python.Py_IncRef((void *)key.name);
        python.Py_IncRef((void *)key.file);
    }
    return function;
}

static int32_t first_line_of(uint64_t code)
{
    return MAX(PYTHON_FIELD(int32_t, code, code_first_line), 0);
}

__attribute__((noinline)) static uint32_t learn_code(struct hash_table *cache, struct slot key)
{
    struct text name, file;
    name.size = file.size = 0;
    text_append_object(&name, key.name);
    text_append_object(&file, key.file);
    switch (code_identity_kind(&name, &file)) {
    case CODE_ANONYMOUS: return remember_code(cache, key, CACHED_ANONYMOUS);
    case CODE_GENERATED: return remember_code(cache, key, CACHED_GENERATED);
    default: return remember_code(cache, key, intern((struct calls_function){.first_line = key.line}, &name, &file));
    }
}

__attribute__((noinline)) static uint32_t learn_ambiguous(struct hash_table *cache, struct slot key, uint64_t frame,
                                                          bool generated)
{
    uint64_t code = python_code(frame);
    struct text name, file;
    name.size = file.size = 0;
    if (generated) code_identity_append_class(&name, frame);
    text_append_object(&name, key.name);
    text_append_object(&file, PYTHON_FIELD(uint64_t, code, code_file));
    struct calls_function header = {
        .first_line = first_line_of(code), .digest = code_identity_digest(code), .column = code_identity_column(code)};
    return remember_code(cache, key, intern(header, &name, &file));
}

/* The key has the code's address in place of a line, and the token, which no later code at that address can share. */
__attribute__((noinline)) static uint32_t of_ambiguous(struct hash_table *cache, uint64_t frame, bool generated)
{
    uint64_t code = python_code(frame);
    struct slot key = {generated ? code_identity_function_name(frame) : PYTHON_FIELD(uint64_t, code, code_name),
                       code_identity_token(code), .line = (int32_t)(code / sizeof(uint64_t) & INT32_MAX)};
    uint32_t function = look_up(cache, key);
    return function ? function : learn_ambiguous(cache, key, frame, generated);
}

uint32_t functions_of_frame(struct hash_table *cache, uint64_t frame)
{
    uint64_t code = python_code(frame);
    struct slot key = {PYTHON_FIELD(uint64_t, code, code_name), PYTHON_FIELD(uint64_t, code, code_file),
                       .line = first_line_of(code)};
    uint32_t function = look_up(cache, key);
    if (!function) function = learn_code(cache, key);
    if (function >= CALLS_FIRST_FUNCTION || function == CALLS_TRUNCATED) return function;
    return of_ambiguous(cache, frame, function == CACHED_GENERATED);
}

/* A built-in is identified by its name alone, because extensions create and free their PyMethodDefs at run time. */
uint32_t functions_of_builtin(struct hash_table *cache, const struct text *name)
{
    static const struct text no_file;
    struct slot key = {.name = text_hash(TEXT_HASH_START, name), .line = CALLS_BUILTIN};
    uint32_t function = look_up(cache, key);
    if (function) return function;
    function = intern((struct calls_function){.first_line = CALLS_BUILTIN}, name, &no_file);
    add(cache, MOST_CACHED, key, function);
    return function;
}

void functions_release(struct hash_table *cache)
{
    for (size_t i = 0; i < cache->capacity && !globals_interpreter_restarted(); i++) {
        const struct slot *slot = hash_table_at(cache, &table_type, i);
        if (!slot->function || slot->line == CALLS_BUILTIN) continue;
        python.Py_DecRef((void *)slot->name);
        python.Py_DecRef((void *)slot->file);
    }
    hash_table_deinit(cache, &table_type);
}
