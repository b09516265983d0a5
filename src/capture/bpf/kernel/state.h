/* The program's maps, and writing to its ring. */
#pragma once

#include "capture/bpf/kernel/user_memory.h"
#include "cpython/frames.h"
#include "cpython/tstate.h"
#include "pyprof/bpf.h"

enum {
    PAGE = 4096,
    MOST_ENTRIES = 2 * BPF_MOST_FRAMES + 16,
    WINDOW_WORDS = 16
};

/* One for each CPU. Whatever lasts from one turn of a loop to the next is here, which keeps verification short. */
struct scratch {
    struct memory memory;
    int64_t rest_until;
    uint64_t process_key; /* differs between processes, and between one process's programs */
    struct tstate tstate;
    uint64_t interp, cursor, newest;
    uint32_t frames, visited, wakes;
    struct frame_walk walk;
    uint64_t last_code, last_fingerprint;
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
/* The engine sets the sizes of these. A per-CPU map could not hold a value as large as the scratch space. */
DEFINE_MAP(scratches, BPF_MAP_TYPE_ARRAY, uint32_t, struct scratch, 1, 0);
DEFINE_MAP(switches, BPF_MAP_TYPE_LRU_HASH, int32_t, struct bpf_switch, 1, 0);
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

/* To wake the engine costs the target more than a sample does, so it mostly comes by itself. */
static __always_inline uint64_t ring_wake_flag(bool wakes)
{
    return wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

/* Samples and code leave the last eighth to the events that cannot be made up for. */
static __always_inline bool ring_has_room(const struct bpf_shared *settings, uint64_t size)
{
    return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) + size < settings->ring_size - settings->ring_size / 8;
}

struct user_copy {
    struct bpf_dynptr *record;
    uint64_t address, end;
    uint32_t offset, unreadable;
};

static __always_inline bool ring_copy_page(struct user_copy *copy)
{
    if (copy->address >= copy->end) return false;
    uint64_t size = PAGE - copy->address % PAGE;
    if (size > copy->end - copy->address) size = copy->end - copy->address;
    void *to = bpf_dynptr_data(copy->record, copy->offset, PAGE);
    barrier_var(size);
    if (!to || size > PAGE) return false;
    copy->unreadable += bpf_probe_read_user(to, size, (const void *)copy->address) != 0;
    copy->address += size;
    copy->offset += size;
    return true;
}

static long ring_copy_turn(uint32_t turn, struct user_copy *copy)
{
    (void)turn;
    return !ring_copy_page(copy);
}

/*
 * Copies the target's memory into a record, which needs a spare page at its end. Pages that are not in memory become
 * zeros; returns how many.
 */
static __always_inline uint32_t ring_copy_user(struct bpf_dynptr *record, uint32_t offset, uint64_t address,
                                               uint32_t size)
{
    struct user_copy copy = {record, address, address + size, offset, 0};
    bpf_loop(size / PAGE + 2, ring_copy_turn, &copy, 0);
    return copy.unreadable;
}
