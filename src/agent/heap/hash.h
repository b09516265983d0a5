/* Hashing, for tables that every allocation consults. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)(hash ^ word) * UINT64_C(0xff51afd7ed558ccd);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* An index into a table of 2^bits entries. */
static inline size_t hash_slot(uint64_t key, unsigned bits)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}
