#include "util/arena.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/macros.h"

enum {
    BLOCK_SIZE = 32 * 1024
};

struct arena_block {
    struct arena_block *previous;
    char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
    size = ROUND_UP(size, 8);
    if (!arena->block || size > arena->size - arena->used) {
        size_t room = MAX(size, BLOCK_SIZE);
        struct arena_block *block = alloc_zeroed(1, sizeof *block + room);
        block->previous = arena->block;
        *arena = (struct arena){.block = block, .size = room};
    }
    arena->used += size;
    return arena->block->bytes + arena->used - size;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc(arena, size + 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

void arena_deinit(struct arena *arena)
{
    while (arena->block) free(EXCHANGE(arena->block, arena->block->previous));
    *arena = (struct arena){0};
}
