#include "cpython/objects.h"

#include <string.h>

#include "cpython/strings.h"
#include "util/macros.h"

enum {
    LONGEST_TYPE_NAME = 32
};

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

static bool append(struct memory *memory, struct characters characters, size_t limit, byte_buffer *out)
{
    characters.count = MIN(characters.count, limit);
    size_t size = characters.count * (characters.width ? STRING_LONGEST_CHARACTER : 1);
    if (!size) return true;
    VEC_RESERVE(out, out->count + size);
    if (!strings_copy(memory, characters, out->items + out->count, &size)) return false;
    out->count += size;
    return true;
}

bool object_append_bytes(struct object_reader reader, uint64_t object, size_t limit, byte_buffer *out)
{
    struct characters bytes;
    return strings_locate_bytes(reader, object, &bytes) && append(reader.memory, bytes, limit, out);
}

bool object_append_name(struct object_reader reader, uint64_t object, size_t limit, byte_buffer *out)
{
    struct characters name;
    return strings_locate_name(reader, object, &name) && append(reader.memory, name, limit, out);
}

bool object_name_equals(struct object_reader reader, uint64_t object, const char *ascii)
{
    struct characters name;
    char text[64];
    size_t size = strlen(ascii);
    return strings_locate_name(reader, object, &name) && !name.width && name.count == size && size <= sizeof text &&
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
