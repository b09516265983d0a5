/* The names of the kernel's functions. */
#pragma once

#include <stdint.h>

#include "util/vec.h"

struct kernel_symbol {
    uint64_t address;
    const char *name;
};

/* All zeros is empty. */
struct kernel_symbols {
    char *text;
    VEC(struct kernel_symbol) sorted;
};

/* Finds none if kernel.kptr_restrict hides their addresses. */
void kernel_symbols_read(struct kernel_symbols *symbols);
void kernel_symbols_deinit(struct kernel_symbols *symbols);

/* NULL if no function is known there. */
const char *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address);
