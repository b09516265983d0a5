#include "agent/heap/codes.h"

#include <string.h>

#include "agent/hash_table.h"
#include "agent/heap/pages.h"
#include "agent/heap/records.h"
#include "cpython/code.h"
#include "cpython/strings.h"
#include "util/macros.h"

enum {
    CACHE_BITS = 14,
    LONGEST_NAME = CODE_LONGEST_NAME * STRING_LONGEST_CHARACTER,
};

static uint64_t code_type;
static destructor *_Atomic *destructor_slot;
static destructor *_Atomic original;
static bool hooked;

/* An import can rewrite a code object's file name, so that is part of the key. */
static struct cached {
    _Atomic uint64_t code;
    uint32_t file_bits, id;
} cache[1 << CACHE_BITS];

/* This needs no lock: at worst it evicts an entry that was just added. */
static void destroy_code(void *code)
{
    struct cached *cached = &cache[hash_slot((uintptr_t)code, CACHE_BITS)];
    if (cached->code == (uintptr_t)code) cached->code = 0;
    original(code);
}

void codes_hook(const struct layout *layout, void *type)
{
    code_type = (uintptr_t)type;
    destructor_slot = interpreter_destructor_slot(layout, type);
    if (hooked) return; /* another tool has wrapped our hook, and still calls it */
    original = *destructor_slot;
    *destructor_slot = destroy_code;
    hooked = true;
}

void codes_unhook(void)
{
    destructor *expected = destroy_code;
    if (hooked && atomic_compare_exchange_strong(destructor_slot, &expected, original)) hooked = false;
}

void codes_forget(void)
{
    pages_clear(cache, sizeof cache);
}

static bool append(struct object_reader reader, uint64_t object, bool is_name, uint8_t **end, uint32_t *size)
{
    struct characters characters;
    size_t room = is_name ? LONGEST_NAME : CODE_LONGEST_LINE_TABLE;
    if (!(is_name ? strings_locate_name : strings_locate_bytes)(reader, object, &characters) ||
        !strings_copy(reader.memory, characters, *end, &room))
        return false;
    *size = (uint32_t)room;
    *end += room;
    return true;
}

static __attribute__((noinline)) uint32_t copy(const struct layout *layout, uint64_t code)
{
    static struct {
        struct code_header header;
        uint8_t bytes[2 * (size_t)LONGEST_NAME + CODE_LONGEST_LINE_TABLE + sizeof(uint64_t)];
    } copied;
    struct object_reader reader = {layout, NULL};
    struct code_header *header = &copied.header;
    uint8_t *end = copied.bytes;
    if (memory_word(NULL, code, layout->object_type) != code_type ||
        !append(reader, memory_word(NULL, code, layout->code_name), true, &end, &header->name_size) ||
        !append(reader, memory_word(NULL, code, layout->code_file), true, &end, &header->file_size) ||
        !append(reader, memory_word(NULL, code, layout->code_lines), false, &end, &header->lines_size))
        return 0;
    header->first_line = MEMORY_FIELD(int32_t, NULL, code, layout->code_first_line);
    header->line_format = (uint32_t)layout->line_format;
    memset(end, 0, sizeof(uint64_t));
    size_t size = ROUND_UP((size_t)(end - (uint8_t *)&copied), sizeof(uint64_t));
    return records_intern(HEAP_CODE, &copied, size, size);
}

uint32_t codes_id(const struct layout *layout, uint64_t code)
{
    if (atomic_load_explicit(destructor_slot, memory_order_relaxed) != destroy_code) return copy(layout, code);
    struct cached *cached = &cache[hash_slot(code, CACHE_BITS)];
    uint32_t file_bits = (uint32_t)memory_word(NULL, code, layout->code_file);
    if (cached->code != code || cached->file_bits != file_bits) {
        cached->id = copy(layout, code);
        cached->file_bits = file_bits;
        atomic_store_explicit(&cached->code, code, memory_order_relaxed);
    }
    return cached->id;
}
