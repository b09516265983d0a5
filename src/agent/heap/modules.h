/*
 * The native code that stacks pass through. It is found in the kernel's list of mappings and not in the loader's, whose
 * lock a thread that allocates must not wait for. All of it needs the agent's lock.
 */
#pragma once

#include <stdbool.h>

#include "agent/heap/loaded_file.h"

/* One executable mapping. */
struct module {
    uint64_t start, end;
    struct loaded_file file; /* has no segments if the mapping is not of an ELF file */
    uint32_t id;             /* of its record; 0 if there was no room */
    enum {
        POOL_UNKNOWN,
        POOL_NONE,
        POOL_HOOKED,
    } pool;
    bool is_transient; /* libc may unload it without dlclose(), so nothing about it may be cached */
};

/* NULL outside all code. It is valid until the next call. */
struct module *modules_find(uint64_t address);
/* Whether any that has been found lies between `start` and `end`. */
bool modules_overlap(uint64_t start, uint64_t end);
void modules_forget(void);
