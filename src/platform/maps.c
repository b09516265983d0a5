#include "platform/maps.h"

#include <string.h>

void maps_append(struct maps *maps, const struct mapping *mapping)
{
    struct mapping copy = *mapping;
    copy.path = arena_copy(&maps->paths, mapping->path, strlen(mapping->path));
    VEC_PUSH(&maps->mappings, copy);
}

static int compare_address(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct mapping *mapping = element;
    return address < mapping->start ? -1 : address >= mapping->end;
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
    if (!maps->mappings.count) return NULL;
    return bsearch(&address, maps->mappings.items, maps->mappings.count, sizeof(struct mapping), compare_address);
}

bool maps_same(const struct mapping *a, const struct mapping *b)
{
    return a->start == b->start && a->end == b->end && a->offset == b->offset && a->device == b->device &&
           a->inode == b->inode && a->stamp.file == b->stamp.file && a->stamp.head == b->stamp.head;
}

void maps_deinit(struct maps *maps)
{
    VEC_FREE(&maps->mappings);
    arena_deinit(&maps->paths);
}
