#include "platform/maps.h"

#include <string.h>

void maps_append(struct maps *maps, const struct mapping *mapping)
{
    struct mapping copy = *mapping;
    copy.path = arena_copy(&maps->paths, mapping->path, strlen(mapping->path));
    VEC_PUSH(&maps->mappings, copy);
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
    size_t index = VEC_COUNT_LEADING(mapping, &maps->mappings, mapping->end <= address);
    return index < maps->mappings.count && maps->mappings.items[index].start <= address ? &maps->mappings.items[index]
                                                                                        : NULL;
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
