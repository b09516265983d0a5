/*
 * The memory reader of cpython/memory.h, inside the BPF program. A call into the kernel costs as much for one word as
 * for a block, and a frame has six words to read, so blocks are kept for the length of one sample.
 */
#pragma once

#include <stddef.h>

#include "sampler/bpf/kernel/task.h"

enum {
    BLOCK_SIZE = 256,
    BLOCK_COUNT = 16,
    CACHE_SIZE = BLOCK_COUNT * BLOCK_SIZE
};

struct memory {
    uint64_t addresses[BLOCK_COUNT];
    uint8_t blocks[CACHE_SIZE + sizeof(uint64_t)];
};

static __always_inline void memory_forget(struct memory *memory)
{
    __builtin_memset(memory->addresses, 0xff, sizeof memory->addresses);
}

/* Not static, so that the kernel verifies it once rather than at every call, which slows the start. */
__noinline int memory_fetch(struct memory *memory, uint64_t address);
__noinline int memory_fetch(struct memory *memory, uint64_t address) /* NOLINT(misc-definitions-in-headers) */
{
    uint64_t start = address & ~(uint64_t)(BLOCK_SIZE - 1), slot = address / BLOCK_SIZE % BLOCK_COUNT;
    barrier_var(slot);
    if (!memory || slot >= BLOCK_COUNT || !start) return false;
    if (memory->addresses[slot] == start) return true;
    bool readable = bpf_probe_read_user(memory->blocks + slot * BLOCK_SIZE, BLOCK_SIZE, (const void *)start) == 0;
    memory->addresses[slot] = readable ? start : UINT64_MAX;
    return readable;
}

/* For one aligned field. */
static __always_inline bool memory_read(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    bool readable = memory_fetch(memory, address);
    __builtin_memcpy(buffer, __builtin_assume_aligned(memory->blocks + address % CACHE_SIZE, sizeof(uint64_t)), size);
    return readable;
}
