/* A function's name or file while it is put together. What does not fit is cut off. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "pyprof/calls.h"

/* Set `size` to 0 and no more: clearing the bytes would cost more than a call. */
struct text {
    size_t size;
    uint8_t bytes[CALLS_LONGEST_NAME];
};

void text_append(struct text *text, const char *string);
/* Returns false, and appends nothing, if the object is 0 or no str. */
bool text_append_object(struct text *text, uint64_t object);
bool text_has_prefix(const struct text *text, const char *prefix);
bool text_has_suffix(const struct text *text, const char *suffix);

/* FNV-1a. Both continue an earlier hash, or start from TEXT_HASH_START. */
#define TEXT_HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t text_hash_bytes(uint64_t hash, const void *bytes, size_t size);
uint64_t text_hash(uint64_t hash, const struct text *text);
