/* The reader of the target's memory: a live process, a cache of one, or a test's buffer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    POINTER_SIZE = sizeof(uint64_t),
    OBJECT_TAG_BITS = 3, /* the low bits of a frame's slot; with all of them set, the rest is an integer */
};

#ifdef MEMORY_IS_OWN /* an agent reads the process that it is in, and passes NULL for the memory */
struct memory;

/* It refuses only the fields of a null pointer: the caller must know that any other address is mapped. */
static inline bool memory_read(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    enum {
        NULL_PAGE_END = 4096
    };
    (void)memory;
    return address >= NULL_PAGE_END && __builtin_memcpy(buffer, (const void *)address, size);
}
#elif !defined(__bpf__) /* the BPF program brings its own */
struct memory {
    /* All or nothing. */
    bool (*read)(struct memory *memory, uint64_t address, void *buffer, size_t size);
};

static inline bool memory_read(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    return memory->read(memory, address, buffer, size);
}
#endif

/* The field at `offset` from `base`, for callers to whom an unreadable field and 0 mean the same. */
#define MEMORY_FIELD(type, memory, base, offset)                                               \
    ({                                                                                         \
        type field_;                                                                           \
        memory_read(memory, (base) + (uint64_t)(offset), &field_, sizeof field_) ? field_ : 0; \
    })

static inline uint64_t memory_word(struct memory *memory, uint64_t base, int64_t offset)
{
    return MEMORY_FIELD(uint64_t, memory, base, offset);
}
