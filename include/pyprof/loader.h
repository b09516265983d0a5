/* What sampler/loader.h shares with the BPF program. */
#pragma once

#include <stdint.h>

/* The addresses of two 32-bit counts, or zeros. */
struct loader {
    uint64_t present, loads; /* of the libraries that are loaded now, and of all that ever were */
};

struct load_counts {
    uint32_t loads, unloads;
};

static inline struct load_counts load_counts_of(uint32_t present, uint32_t loads)
{
    return (struct load_counts){loads, loads - present};
}
