/* A process's memory mappings. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "platform/ids.h"
#include "util/arena.h"
#include "util/vec.h"

/* Tells apart builds of a library that had the same inode at different times. Each hash is 0 if it is not known. */
struct mapping_stamp {
    uint32_t file; /* of its size and time of modification */
    uint32_t head; /* of its first bytes in memory, which usually hold the build id */
};

struct mapping {
    uint64_t start, end, offset;
    uint64_t device, inode; /* together they identify the file; the inode is 0 without one */
    bool executable, writable;
    const char *path; /* even of a deleted file; or a name such as [vdso], or "" */
    struct mapping_stamp stamp;
};

/* All zeros is the empty list. */
struct maps {
    VEC(struct mapping) mappings; /* in order of address */
    struct arena paths;
};

/* Replaces the list. On failure it stays as it was and errno says why: ESRCH for a process with no memory left. */
bool maps_read(struct maps *maps, process_id pid);
/* Adds a copy of `mapping`, which must lie above all others. */
void maps_append(struct maps *maps, const struct mapping *mapping);
const struct mapping *maps_find(const struct maps *maps, uint64_t address);
/* Whether both put the same bytes at the same addresses. */
bool maps_same(const struct mapping *a, const struct mapping *b);
void maps_deinit(struct maps *maps);
