/* A dead process's memory. Core files leave out code and constants, which come from the binaries on disk. */
#pragma once

#include "binary/binary.h"
#include "cpython/memory.h"
#include "tools/dump/linux/core_file.h"
#include "util/map.h"

/* Where a process id is needed, this one leads to no live process and to nothing in /proc. */
enum {
    CORE_NO_PROCESS = -1
};

struct core_binary {
    const char *path;
    struct binary *file; /* NULL with a problem */
    const char *problem; /* such as "is missing" */
    uint64_t inode, bias;
    const struct mapping *code; /* its first executable mapping; NULL with a problem */
};

struct core_memory {
    struct memory memory;
    struct core_file *core;
    VEC(struct core_binary) binaries; /* in order of address */
    struct map by_mapping;            /* from its start to one more than the binary's index */
};

/* Checks each binary against the core's copy of its build id, and fills in the rest of the core's mappings. */
void core_memory_init(struct core_memory *memory, struct core_file *core);
void core_memory_deinit(struct core_memory *memory);
