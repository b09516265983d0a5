#include "util/bytes.h"

#include <string.h>

enum {
    VARINT_BITS = 7,
    VARINT_MORE = 1 << VARINT_BITS,
    LONGEST_VARINT = 10,
};

void bytes_put(byte_buffer *buffer, const void *bytes, size_t size)
{
    if (!size) return;
    VEC_RESERVE(buffer, buffer->count + size);
    memcpy(buffer->items + buffer->count, bytes, size);
    buffer->count += size;
}

void bytes_put_u32(byte_buffer *buffer, uint32_t value)
{
    for (int shift = 0; shift < 32; shift += 8) VEC_PUSH(buffer, (uint8_t)(value >> shift));
}

void bytes_put_varint(byte_buffer *buffer, uint64_t value)
{
    VEC_RESERVE(buffer, buffer->count + LONGEST_VARINT);
    for (; value >= VARINT_MORE; value >>= VARINT_BITS) buffer->items[buffer->count++] = (uint8_t)(value | VARINT_MORE);
    buffer->items[buffer->count++] = (uint8_t)value;
}

void bytes_put_signed(byte_buffer *buffer, int64_t value)
{
    bytes_put_varint(buffer, value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1);
}

struct cursor cursor_over(const void *bytes, size_t size)
{
    const uint8_t *start = size ? bytes : (const uint8_t *)"";
    return (struct cursor){start, start + size, false};
}

size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

void cursor_fail(struct cursor *cursor)
{
    cursor->failed = true;
    cursor->at = cursor->end;
}

struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor_left(cursor)) cursor_fail(cursor);
    if (cursor->failed) return *cursor;
    cursor->at += size;
    return (struct cursor){cursor->at - size, cursor->at, false};
}

uint32_t cursor_u32(struct cursor *cursor)
{
    uint32_t value = 0;
    struct cursor part = cursor_take(cursor, sizeof value);
    for (int shift = 0; part.at < part.end; shift += 8) value |= (uint32_t)*part.at++ << shift;
    return value;
}

uint64_t cursor_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < LONGEST_VARINT * VARINT_BITS && cursor->at < cursor->end; shift += VARINT_BITS) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & (VARINT_MORE - 1)) << shift;
        if (byte < VARINT_MORE) return value;
    }
    cursor_fail(cursor);
    return 0;
}

int64_t cursor_signed(struct cursor *cursor)
{
    uint64_t value = cursor_varint(cursor);
    return (int64_t)(value & 1 ? ~(value >> 1) : value >> 1);
}

uint64_t cursor_below(struct cursor *cursor, uint64_t bound)
{
    uint64_t value = cursor_varint(cursor);
    if (value < bound) return value;
    cursor_fail(cursor);
    return 0;
}
