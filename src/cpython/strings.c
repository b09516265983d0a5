#include "cpython/strings.h"

#include <string.h>

#include "util/macros.h"

bool strings_locate_bytes(struct object_reader reader, uint64_t object, struct characters *found)
{
    *found = (struct characters){.address = object + (uint64_t)reader.layout->bytes_data,
                                 .count = memory_word(reader.memory, object, reader.layout->object_size)};
    return object_has_flag(reader, object, TYPE_IS_BYTES);
}

bool strings_locate_name(struct object_reader reader, uint64_t object, struct characters *found)
{
    enum {
        KIND = 7,
        COMPACT = 8,
        ASCII = 16
    };
    const struct layout *layout = reader.layout;
    if (!object_has_flag(reader, object, TYPE_IS_UNICODE))
        return !layout->string_state && strings_locate_bytes(reader, object, found);
    if (!layout->string_state) { /* Linux distributions build Python 2 with four bytes a character */
        *found = (struct characters){memory_word(reader.memory, object, layout->wide_string_data),
                                     memory_word(reader.memory, object, layout->object_body), sizeof(uint32_t)};
        return true;
    }

    uint32_t state = MEMORY_FIELD(uint32_t, reader.memory, object, layout->string_state) >> layout->string_kind_bit;
    found->count = memory_word(reader.memory, object, layout->string_length);
    found->width = state & KIND;
    /* A subclass of str is not compact: it has a pointer where the characters would be. */
    found->address = !(state & COMPACT) ? memory_word(reader.memory, object, layout->string_compact_data)
                     : state & ASCII    ? object + (uint64_t)layout->string_ascii_data
                                        : object + (uint64_t)layout->string_compact_data;
    if (found->width != 1 && found->width != 2 && found->width != 4) return false;
    if (state & ASCII) found->width = 0;
    return true;
}

static size_t encode(uint32_t character, uint8_t *out)
{
    enum {
        FIRST_ESCAPED_BYTE = 0xdc80,
        LAST_ESCAPED_BYTE = 0xdcff,
        NEVER_UTF8 = 0xff
    };
    bool escaped = character >= FIRST_ESCAPED_BYTE && character <= LAST_ESCAPED_BYTE;
    bool invalid = (character >= 0xd800 && character <= 0xdfff) || character > 0x10ffff;
    if (character < 0x80 || invalid) {
        *out = invalid && !escaped ? NEVER_UTF8 : (uint8_t)character;
        return 1;
    }
    size_t size = character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i; i--, character >>= 6) out[i] = (uint8_t)(0x80 | (character & 0x3f));
    out[0] = (uint8_t)(0xff00 >> size | character);
    return size;
}

bool strings_copy(struct memory *memory, struct characters characters, uint8_t *buffer, size_t *size)
{
    if (!characters.width) {
        *size = MIN(*size, characters.count);
        return memory_read(memory, characters.address, buffer, *size);
    }
    /* They are read into the end of the buffer, where the output cannot overtake them. */
    size_t count = MIN(characters.count, *size / STRING_LONGEST_CHARACTER);
    uint8_t *units = buffer + *size - count * characters.width;
    if (!memory_read(memory, characters.address, units, count * characters.width)) return false;
    *size = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t character = 0;
        memcpy(&character, units + i * characters.width, characters.width); /* little-endian */
        *size += encode(character, buffer + *size);
    }
    return true;
}
