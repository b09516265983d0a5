/* Storage for many small objects that are all freed at once. All zeros is the empty arena. */
#pragma once

#include <stddef.h>

struct arena {
    struct arena_block *block;
    size_t used, size;
};

/* Zeroed, and aligned for any 64-bit value. */
void *arena_alloc(struct arena *arena, size_t size);
/* A copy with a zero byte after it, so that it serves for strings too. */
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
void arena_deinit(struct arena *arena);
