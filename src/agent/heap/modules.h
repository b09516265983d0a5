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
    struct loaded_file file; /* without segments if it is none */
    uint32_t id;             /* in the journal; 0 if that is full */
    enum {
        POOL_UNKNOWN,
        POOL_NONE,
        POOL_HOOKED,
    } pool;
    bool is_transient; /* the C library unloads it unasked, so nothing about it may be kept */
};

/* NULL outside all code. It is valid until the next call. */
struct module *modules_find(uint64_t address);
/* Whether any that has been found lies between `start` and `end`. */
bool modules_overlap(uint64_t start, uint64_t end);
void modules_forget(void);
