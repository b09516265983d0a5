#include "cpython/objects.h"

#include <string.h>
#include <sys/param.h>
#include <unistr.h>

#include "util/alloc.h"

enum {
    LONGEST_TYPE_NAME = 32,
    LONGEST_UTF8 = 4
};

/* Where a name's characters are. A width of 0 stands for bytes in no known encoding. */
struct characters {
    uint64_t address, count;
    unsigned width;
};

bool object_has_flag(struct object_reader reader, uint64_t object, enum type_flag flag)
{
    uint64_t type = memory_word(reader.memory, object, reader.layout->object_type);
    return memory_word(reader.memory, type, reader.layout->type_flags) & flag;
}

bool object_type_is(struct object_reader reader, uint64_t object, const char *type_name)
{
    return object_type_named(reader, memory_word(reader.memory, object, reader.layout->object_type), type_name);
}

bool object_type_named(struct object_reader reader, uint64_t type, const char *type_name)
{
    char name[LONGEST_TYPE_NAME];
    size_t size = strlen(type_name) + 1;
    return size <= sizeof name &&
           memory_read(reader.memory, memory_word(reader.memory, type, reader.layout->type_name), name, size) &&
           memcmp(name, type_name, size) == 0;
}

static bool locate_bytes(struct object_reader reader, uint64_t object, struct characters *found)
{
    *found = (struct characters){.address = object + (uint64_t)reader.layout->bytes_data,
                                 .count = memory_word(reader.memory, object, reader.layout->object_size)};
    return object_has_flag(reader, object, TYPE_IS_BYTES);
}

static bool locate_name(struct object_reader reader, uint64_t object, struct characters *found)
{
    enum {
        KIND = 7,
        COMPACT = 8,
        ASCII = 16
    };
    const struct layout *layout = reader.layout;
    if (!object_has_flag(reader, object, TYPE_IS_UNICODE))
        return !layout->string_state && locate_bytes(reader, object, found);
    if (!layout->string_state) { /* Linux distributions build Python 2 with four bytes a character */
        *found = (struct characters){memory_word(reader.memory, object, layout->wide_string_data),
                                     memory_word(reader.memory, object, layout->object_body), sizeof(ucs4_t)};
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

static bool append_raw(struct memory *memory, uint64_t address, size_t size, byte_buffer *out)
{
    if (!size) return true;
    VEC_RESERVE(out, out->count + size);
    if (!memory_read(memory, address, out->items + out->count, size)) return false;
    out->count += size;
    return true;
}

static void append_character(byte_buffer *out, ucs4_t character)
{
    enum {
        FIRST_ESCAPED_BYTE = 0xdc80,
        LAST_ESCAPED_BYTE = 0xdcff,
        NEVER_UTF8 = 0xff
    };
    VEC_RESERVE(out, out->count + LONGEST_UTF8);
    int size = u8_uctomb(out->items + out->count, character, LONGEST_UTF8);
    if (size > 0)
        out->count += (size_t)size;
    else
        VEC_PUSH(out, character >= FIRST_ESCAPED_BYTE && character <= LAST_ESCAPED_BYTE ? (uint8_t)character
                                                                                        : (uint8_t)NEVER_UTF8);
}

bool object_append_bytes(struct object_reader reader, uint64_t object, size_t limit, byte_buffer *out)
{
    struct characters bytes;
    return locate_bytes(reader, object, &bytes) &&
           append_raw(reader.memory, bytes.address, MIN(bytes.count, limit), out);
}

bool object_append_name(struct object_reader reader, uint64_t object, size_t limit, byte_buffer *out)
{
    struct characters name;
    if (!locate_name(reader, object, &name)) return false;
    size_t count = MIN(name.count, limit);
    if (!name.width) return append_raw(reader.memory, name.address, count, out);

    AUTO_FREE uint8_t *units = alloc_zeroed(count, name.width);
    if (!memory_read(reader.memory, name.address, units, count * name.width)) return false;
    for (size_t i = 0; i < count; i++) {
        ucs4_t character = 0;
        memcpy(&character, units + i * name.width, name.width); /* little-endian */
        append_character(out, character);
    }
    return true;
}

bool object_name_equals(struct object_reader reader, uint64_t object, const char *ascii)
{
    struct characters name;
    char text[64];
    size_t size = strlen(ascii);
    return locate_name(reader, object, &name) && !name.width && name.count == size && size <= sizeof text &&
           memory_read(reader.memory, name.address, text, size) && memcmp(text, ascii, size) == 0;
}

uint64_t object_body(struct object_reader reader, uint64_t object)
{
    return memory_word(reader.memory, object, reader.layout->object_body);
}

bool object_read_integer(struct object_reader reader, uint64_t object, struct integer *integer)
{
    enum {
        SIGN_BITS = 3,
        SIGN_NEGATIVE = 2
    };
    if (!object_has_flag(reader, object, TYPE_IS_LONG)) return false;
    uint64_t size = object_body(reader, object);
    int32_t tag_bits = reader.layout->integer_tag_bits;
    integer->negative = tag_bits ? (size & SIGN_BITS) == SIGN_NEGATIVE : (int64_t)size < 0;
    integer->count = tag_bits ? size >> tag_bits : integer->negative ? -size : size;
    return integer->count > INTEGER_MOST_DIGITS ||
           memory_read(reader.memory, object + (uint64_t)reader.layout->integer_digits, integer->digits,
                       integer->count * sizeof *integer->digits);
}

uint64_t object_unsigned(struct object_reader reader, uint64_t object)
{
    struct integer integer;
    uint64_t value = 0;
    if (!object_read_integer(reader, object, &integer) || integer.negative || integer.count > INTEGER_MOST_DIGITS)
        return 0;
    while (integer.count--) value = value << INTEGER_DIGIT_BITS | integer.digits[integer.count];
    return value;
}
