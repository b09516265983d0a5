/* What the files that are shared with pyprof need of a C library. The core brings memcpy, memmove and memset. */
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "valgrind/core.h"

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved names */

void *reallocarray(void *items, size_t count, size_t size)
{
    return VG_(realloc)("pyprof", items, count * size);
}

void free(void *pointer)
{
    if (pointer) VG_(free)(pointer);
}

size_t strlen(const char *text)
{
    return VG_(strlen)(text);
}

int memcmp(const void *one, const void *other, size_t size)
{
    return VG_(memcmp)(one, other, size);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* Valgrind's allocator ends the process rather than fail. */
void *alloc_check(void *pointer)
{
    return pointer;
}

void *alloc_zeroed(size_t count, size_t size)
{
    return VG_(calloc)("pyprof", count ? count : 1, size);
}

void cleanup_free(void *pointer_variable)
{
    free(*(void **)pointer_variable);
}
