#include "util/vec.h"

#include "util/alloc.h"

void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    size_t doubled = *capacity ? 2 * *capacity : 8;
    *capacity = needed > doubled ? needed : doubled;
    return alloc_check(reallocarray(items, *capacity, item_size));
}
