/*
 * The tool is not told when a code object is freed, and copying it at each call would cost more than the call. So every
 * read that the copy made is recorded, and the copy stays valid for as long as all those bytes are unchanged.
 */
#include "valgrind/codes.h"

#include <string.h>

#include "cpython/code.h"
#include "util/alloc.h"
#include "util/arena.h"
#include "valgrind/channel.h"
#include "valgrind/client_memory.h"

enum {
    GENERATOR_FLAGS = 0x20 | 0x80 | 0x200, /* CO_GENERATOR, CO_COROUTINE, CO_ASYNC_GENERATOR */
    WORD = sizeof(uint64_t),
    NO_LINE = UINT32_MAX,
};

/* Some bytes of an aligned word. */
struct word_read {
    uint64_t address, mask, bits;
};

struct cached_code {
    struct memory recorder; /* reads memory, and appends to `words_read` */
    VEC(struct word_read) words_read;
    uint64_t epoch; /* the client_memory_epoch in which they were last all readable */
    struct code *code;
};

static struct map cache; /* by address */
static struct map codes; /* by key */
static struct arena storage;

static void record_word(struct cached_code *cached, uint64_t address, uint64_t mask)
{
    if (cached->words_read.count && VEC_LAST(&cached->words_read).address == address)
        mask |= cached->words_read.items[--cached->words_read.count].mask;
    VEC_PUSH(&cached->words_read, (struct word_read){address, mask, *(const uint64_t *)address & mask});
}

static bool read_and_record(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    if (!memory_read(&client_memory, address, buffer, size)) return false;
    for (uint64_t word = address - address % WORD; word < address + size; word += WORD) {
        uint8_t bytes[WORD];
        for (size_t i = 0; i < WORD; i++) bytes[i] = word + i - address < size ? UINT8_MAX : 0;
        uint64_t mask;
        memcpy(&mask, bytes, sizeof mask);
        record_word((struct cached_code *)memory, word, mask);
    }
    return true;
}

static bool is_unchanged(struct cached_code *cached)
{
    if (cached->epoch != client_memory_epoch) {
        VEC_EACH (word, &cached->words_read)
            if (!client_memory_is_readable(word->address, WORD)) return false;
        cached->epoch = client_memory_epoch;
    }
    uint64_t changes = 0;
    for (size_t i = 0; i < cached->words_read.count; i++) {
        const struct word_read *word = &cached->words_read.items[i];
        changes |= (*(const uint64_t *)word->address & word->mask) ^ word->bits;
    }
    return !changes;
}

static struct code *register_code(uint64_t key, const byte_buffer *copy, bool is_generator, bool is_shim)
{
    const struct code_header *header = (const struct code_header *)copy->items;
    const uint8_t *lines = arena_copy(&storage, copy->items + copy->count - header->lines_size, header->lines_size);
    struct code *code = arena_alloc(&storage, sizeof *code);
    *code = (struct code){.key = key,
                          .is_generator = is_generator,
                          .is_shim = is_shim,
                          .lines = {lines, header->lines_size, header->first_line, header->line_format}};
    channel_send_parts(TOOL_ASK_CODE, (struct channel_part){&key, sizeof key},
                       (struct channel_part){copy->items, copy->count});
    channel_receive(&code->named, sizeof code->named);
    return code;
}

static struct code *copy_code(const struct layout *layout, struct memory *memory, uint64_t address)
{
    static byte_buffer copy;
    uint64_t key = code_copy((struct object_reader){layout, memory}, address, &copy);
    if (!key) return NULL;
    bool is_generator = MEMORY_FIELD(uint32_t, memory, address, layout->code_flags) & GENERATOR_FLAGS;
    int32_t traceable = MEMORY_FIELD(int32_t, &client_memory, address, layout->code_first_traceable);
    bool is_shim = layout->code_first_traceable && traceable > 0 &&
                   traceable >= (int64_t)memory_word(&client_memory, address, layout->object_size);
    uint64_t index = key ^ is_generator; /* which the key does not cover */
    if (!map_get(&codes, index)) map_put_pointer(&codes, index, register_code(key, &copy, is_generator, is_shim));
    return map_get_pointer(&codes, index);
}

struct code *codes_at(const struct layout *layout, uint64_t address)
{
    struct cached_code *cached = map_get_pointer(&cache, address);
    if (cached && cached->code && is_unchanged(cached)) return cached->code;
    if (!cached) {
        cached = arena_alloc(&storage, sizeof *cached);
        cached->recorder.read = read_and_record;
        map_put_pointer(&cache, address, cached);
    }
    cached->words_read.count = 0;
    cached->epoch = client_memory_epoch;
    cached->code = copy_code(layout, &cached->recorder, address);
    return cached->code;
}

static uintptr_t find_line_frame(struct code *code, int32_t instruction)
{
    int32_t line = line_table_find(&code->lines, instruction);
    if (!line) return NO_LINE;
    if (!map_get(&code->frames_by_line, (uint64_t)line)) {
        struct snapshot_entry question = {.value = code->key, .instruction = instruction};
        uint32_t frame;
        channel_send(TOOL_ASK_LINE, &question, sizeof question);
        channel_receive(&frame, sizeof frame);
        map_put(&code->frames_by_line, (uint64_t)line, frame + 1);
    }
    return map_get(&code->frames_by_line, (uint64_t)line);
}

uint32_t codes_line_frame(struct code *code, int32_t instruction, uint32_t otherwise)
{
    uintptr_t number = map_get(&code->frames_by_instruction, (uint32_t)instruction);
    if (!number) {
        number = find_line_frame(code, instruction);
        map_put(&code->frames_by_instruction, (uint32_t)instruction, number);
    }
    return number == NO_LINE ? otherwise : (uint32_t)number - 1;
}
