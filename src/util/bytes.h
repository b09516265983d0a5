/* Writing and reading binary data: little-endian words, and varints of seven bits a byte, lowest first. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/vec.h"

typedef VEC(uint8_t) byte_buffer;

void bytes_put(byte_buffer *buffer, const void *bytes, size_t size);
void bytes_put_u32(byte_buffer *buffer, uint32_t value);
void bytes_put_varint(byte_buffer *buffer, uint64_t value);
/* Zigzag: 0, -1, 1, -2 become 0, 1, 2, 3. */
void bytes_put_signed(byte_buffer *buffer, int64_t value);

/* A read that goes wrong sets `failed`, moves to the end and gives 0, so that one check after many reads is enough. */
struct cursor {
    const uint8_t *at, *end;
    bool failed;
};

struct cursor cursor_over(const void *bytes, size_t size);
size_t cursor_left(const struct cursor *cursor);
void cursor_fail(struct cursor *cursor);

/* The next `size` bytes, as a cursor of their own. */
struct cursor cursor_take(struct cursor *cursor, uint64_t size);
uint32_t cursor_u32(struct cursor *cursor);
uint64_t cursor_varint(struct cursor *cursor);
int64_t cursor_signed(struct cursor *cursor);
/* A varint that must be less than `bound`. */
uint64_t cursor_below(struct cursor *cursor, uint64_t bound);
