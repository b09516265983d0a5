/* The program's maps, and writing to its ring. */
#pragma once

#include "cpython/frames.h"
#include "cpython/tstate.h"
#include "pyprof/bpf.h"
#include "sampler/bpf/kernel/user_memory.h"

enum {
    PAGE = 4096,
    MOST_ENTRIES = 2 * BPF_MOST_FRAMES + 16,
    WINDOW_WORDS = 16,
    SEEN_CODE_SLOTS = 32
};

struct copy_cursor {
    uint64_t address, left;
    uint32_t offset, unreadable;
};

struct hash_cursor {
    uint64_t address, left, hash;
    uint64_t total; /* of the bytes hashed in this sample */
};

struct seen_code {
    uint64_t address, fingerprint;
};

/* For one sample. Whatever lasts from one turn of a loop to the next is here, which keeps verification short. */
struct scratch {
    struct memory memory;
    uint64_t in_use;
    uint64_t process_key; /* differs between processes, and between one process's programs */
    struct tstate tstate;
    uint64_t interp, cursor, newest;
    uint32_t frames, visited, wakes;
    struct frame_walk walk;
    struct copy_cursor copy;
    struct seen_code seen_code[SEEN_CODE_SLOTS]; /* in this sample */
    struct hash_cursor hashing;
    uint64_t window[WINDOW_WORDS];
    struct bpf_code code;
    uint64_t kernel_frames[BPF_MOST_KERNEL_FRAMES];
    struct bpf_sample sample;
    struct snapshot_entry entries[MOST_ENTRIES];
};

/* What one sample's functions share. */
struct job {
    struct bpf_shared *shared;
    struct scratch *scratch;
    const struct runtime *runtime;
};

static __always_inline struct memory *memory_of(const struct job *job)
{
    return &job->scratch->memory;
}

/*
 * Defines a callback for bpf_loop that runs `body` through a global function. The kernel verifies one of those
 * once, but a static one again for every state of every loop around it, and pyprof cannot start until it has.
 */
#define VERIFIED_ONCE(name, body)                                                                                     \
    __noinline int name##_global(struct bpf_shared *settings, struct scratch *scratch, const struct runtime *runtime, \
                                 uint32_t index)                                                                      \
    {                                                                                                                 \
        barrier_var(index); /* or the compiler leaves an unused argument unset */                                     \
        return !settings || !scratch || !runtime || body(&(struct job){settings, scratch, runtime}, index);           \
    }                                                                                                                 \
    static long name(uint32_t index, const struct job *job)                                                           \
    {                                                                                                                 \
        return name##_global(job->shared, job->scratch, job->runtime, index) != 0;                                    \
    }

struct tstate_key {
    uint64_t interp;
    int64_t tid;
};

struct tstate_hint {
    uint64_t address; /* 0 if the thread had none */
    uint64_t head;    /* a hash of the newest states in the list at the time */
    uint64_t misses;
};

#define DEFINE_MAP(name, kind, key_type, value_type, entries, flags) \
    struct {                                                         \
        __uint(type, kind);                                          \
        __type(key, key_type);                                       \
        __type(value, value_type);                                   \
        __uint(max_entries, entries);                                \
        __uint(map_flags, flags);                                    \
    } name SEC(".maps")

DEFINE_MAP(shared, BPF_MAP_TYPE_ARRAY, uint32_t, struct bpf_shared, 1, BPF_F_MMAPABLE);
DEFINE_MAP(processes, BPF_MAP_TYPE_HASH, int32_t, struct bpf_process, BPF_MOST_PROCESSES, 0);
DEFINE_MAP(tstate_hints, BPF_MAP_TYPE_LRU_HASH, struct tstate_key, struct tstate_hint, 4096, 0);
DEFINE_MAP(rests_until, BPF_MAP_TYPE_PERCPU_ARRAY, uint32_t, int64_t, 1, 0);
/* The engine sets the sizes of these. A per-CPU map could not hold a value as large as the scratch space. */
DEFINE_MAP(scratches, BPF_MAP_TYPE_ARRAY, uint32_t, struct scratch, 1, 0);
DEFINE_MAP(switches, BPF_MAP_TYPE_LRU_HASH, int32_t, struct bpf_switch, 1, 0);
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

/* To wake the engine costs the target more than a sample does, so the engine mostly polls the ring. */
static __always_inline uint64_t ring_wake_flag(bool wakes)
{
    return wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

/* Samples and code leave the last eighth to events such as forks and exits, which must not be lost. */
static __always_inline bool ring_has_room(const struct bpf_shared *settings, uint64_t size)
{
    return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) + size < settings->ring_size - settings->ring_size / 8;
}

struct ring_copy {
    struct bpf_dynptr *record;
    struct copy_cursor *cursor;
};

static long ring_copy_turn(uint32_t turn, const struct ring_copy *copy)
{
    (void)turn;
    struct copy_cursor *cursor = copy->cursor;
    uint64_t size = PAGE - cursor->address % PAGE;
    if (size > cursor->left) size = cursor->left;
    void *to = bpf_dynptr_data(copy->record, cursor->offset, PAGE);
    barrier_var(size);
    if (!to || size > PAGE) return true;
    cursor->unreadable += bpf_probe_read_user(to, size, (const void *)cursor->address) != 0;
    cursor->address += size;
    cursor->offset += size;
    cursor->left -= size;
    return !cursor->left;
}

/*
 * Copies the target's memory into a record, which needs a spare page at its end. Pages that are not in memory become
 * zeros; returns how many.
 */
static __always_inline uint32_t ring_copy_user(const struct job *job, struct bpf_dynptr *record, uint32_t offset,
                                               uint64_t address, uint32_t size)
{
    struct ring_copy copy = {record, &job->scratch->copy};
    *copy.cursor = (struct copy_cursor){address, size, offset, 0};
    bpf_loop(BPF_MOST_STACK_BYTES / PAGE + 1, ring_copy_turn, &copy, 0);
    return copy.cursor->unreadable;
}
