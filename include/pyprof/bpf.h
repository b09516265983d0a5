/* What the BPF program and the bpf engine share. Every pid and tid is in pyprof's own PID namespace. */
#pragma once

#include "pyprof/loader.h"
#include "pyprof/runtime.h"
#include "pyprof/snapshot.h"

enum {
    BPF_MOST_FRAMES = 1024,
    BPF_MOST_STACK_BYTES = 1 << 20,
    BPF_MOST_KERNEL_FRAMES = 64,
    BPF_MOST_RUNTIMES = 2,
    BPF_MOST_PROCESSES = 2048,
    BPF_SENT_CODE_SLOTS = 1 << 16,
};

/* The one value of the map `shared`, which the engine maps into its memory. */
struct bpf_shared {
    uint32_t pid_namespace; /* its inode number */
    int32_t sampler;
    uint32_t keep_below; /* a tick counts if a random 32-bit number is below this */
    uint32_t stack_limit, ring_size, scratch_count;
    uint32_t native, kernel, subprocesses, thread_names;

    uint64_t overflowed; /* samples for which the ring had no room */

    uint64_t unreadable_pages; /* not in memory, where BPF cannot fault them in */
    uint64_t unfollowed;       /* processes past BPF_MOST_PROCESSES */

    uint64_t sent_code[BPF_SENT_CODE_SLOTS]; /* fingerprints of code that was sent, each in the slot of its low bits */
};

/* The values of the map `processes`. A child inherits its parent's, and an exec empties it. */
struct bpf_process {
    uint64_t code_pages, title_hash; /* as last seen by the program */
    uint32_t loads;                  /* likewise */
    int32_t titled_pid, title_changes;
    struct loader loader;
    uint32_t runtime_count;
    struct runtime runtimes[BPF_MOST_RUNTIMES];
};

/* The values of the map `switches`: how each thread last left a CPU. */
struct bpf_switch {
    int64_t time;
    uint64_t slices; /* as in schedstat: while that says the same, the thread has not been back */
    uint64_t pthread;
    uint64_t for_sampler;       /* pyprof itself took the CPU */
    struct registers registers; /* none is known for a worker of the kernel's */
};

enum bpf_event_type {
    EVENT_SAMPLE,
    EVENT_CODE,
    EVENT_RESTED, /* a tick without a sample, because samples were taking too long */
    EVENT_FORK,   /* `tid` is the parent's pid, and `runtime` how many it had */
    EVENT_EXEC,   /* `value` is its CPU time so far */
    EVENT_MAPS,   /* the amount of mapped code has changed */
    EVENT_TITLE,  /* the command line has changed */
    EVENT_THREAD_EXIT,
    EVENT_PROCESS_EXIT, /* `value` is all its CPU time */
};

struct bpf_event {
    uint32_t type;
    int32_t pid, tid;
    uint32_t runtime; /* an index, for samples and code */
    int64_t value;    /* a sample's time */
};

/* The snapshot's other parts follow. A frame's value is the fingerprint of its code. */
struct bpf_sample {
    struct bpf_event event;
    uint64_t interp, pthread;
    struct load_counts load_counts; /* zeros if they could not be read */
    uint64_t interpreters;          /* in which the thread had frames */
    struct snapshot snapshot;
};

enum {
    BPF_CODE_PARTS = 4
};

/* A code object, its name, its file name and its line table, as raw memory. The parts' bytes follow in order. */
struct bpf_code {
    struct bpf_event event;
    uint64_t fingerprint;
    struct bpf_code_part {
        uint64_t address;
        uint32_t size, is_whole;
    } parts[BPF_CODE_PARTS];
};
