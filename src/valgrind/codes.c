/*
 * Nothing announces a code object's death, and copying it at each call would cost more than the call. So each read
 * that the copy made is noted, and the copy stands for as long as all those bytes are the same.
 */
#include "valgrind/codes.h"

#include <string.h>

#include "cpython/code.h"
#include "util/alloc.h"
#include "util/arena.h"
#include "valgrind/channel.h"
#include "valgrind/guest.h"

enum {
    GENERATOR_FLAGS = 0x20 | 0x80 | 0x200, /* CO_GENERATOR, CO_COROUTINE, CO_ASYNC_GENERATOR */
    WORD = sizeof(uint64_t),
    NO_LINE = UINT32_MAX,
};

/* Some bytes of an aligned word. */
struct evidence {
    uint64_t address, mask, bits;
};

struct sighting {
    struct memory noting; /* reads, and adds to the evidence */
    VEC(struct evidence) evidence;
    uint64_t epoch; /* in which all of it was last readable */
    struct code *code;
};

static struct map sightings; /* by address */
static struct map codes;     /* by key */
static struct arena storage;

static void note_word(struct sighting *sighting, uint64_t address, uint64_t mask)
{
    if (sighting->evidence.count && VEC_LAST(&sighting->evidence).address == address)
        mask |= sighting->evidence.items[--sighting->evidence.count].mask;
    VEC_PUSH(&sighting->evidence, (struct evidence){address, mask, *(const uint64_t *)address & mask});
}

static bool read_and_note(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    if (!memory_read(&guest, address, buffer, size)) return false;
    for (uint64_t word = address - address % WORD; word < address + size; word += WORD) {
        uint8_t bytes[WORD];
        for (size_t i = 0; i < WORD; i++) bytes[i] = word + i - address < size ? UINT8_MAX : 0;
        uint64_t mask;
        memcpy(&mask, bytes, sizeof mask);
        note_word((struct sighting *)memory, word, mask);
    }
    return true;
}

static bool still_holds(struct sighting *sighting)
{
    if (sighting->epoch != guest_epoch) {
        VEC_EACH (word, &sighting->evidence)
            if (!guest_is_readable(word->address, WORD)) return false;
        sighting->epoch = guest_epoch;
    }
    uint64_t changes = 0;
    for (size_t i = 0; i < sighting->evidence.count; i++) {
        const struct evidence *word = &sighting->evidence.items[i];
        changes |= (*(const uint64_t *)word->address & word->mask) ^ word->bits;
    }
    return !changes;
}

static struct code *introduce(uint64_t key, const byte_buffer *copy, bool is_generator, bool is_shim)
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
    int32_t traceable = MEMORY_FIELD(int32_t, &guest, address, layout->code_first_traceable);
    bool is_shim = layout->code_first_traceable && traceable > 0 &&
                   traceable >= (int64_t)memory_word(&guest, address, layout->object_size);
    uint64_t index = key ^ is_generator; /* which the key does not cover */
    if (!map_get(&codes, index)) map_put_pointer(&codes, index, introduce(key, &copy, is_generator, is_shim));
    return map_get_pointer(&codes, index);
}

struct code *codes_at(const struct layout *layout, uint64_t address)
{
    struct sighting *sighting = map_get_pointer(&sightings, address);
    if (sighting && sighting->code && still_holds(sighting)) return sighting->code;
    if (!sighting) {
        sighting = arena_alloc(&storage, sizeof *sighting);
        sighting->noting.read = read_and_note;
        map_put_pointer(&sightings, address, sighting);
    }
    sighting->evidence.count = 0;
    sighting->epoch = guest_epoch;
    sighting->code = copy_code(layout, &sighting->noting, address);
    return sighting->code;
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
