/*
 * The stream from the sampler to the resolver. A record comes after every record that it refers to, and reading the
 * stream needs neither the target nor knowledge of the engine.
 */
#pragma once

#include "pyprof/snapshot.h"

enum record_type {
    RECORD_PROCESS,   /* struct record_process, then the packed command; sent again when that changes */
    RECORD_ROOT,      /* struct process_root, then the current folder; the process may end before this is read */
    RECORD_MAPPING,   /* struct record_mapping, then the path and a zero byte */
    RECORD_MAPS_END,  /* struct record_task: the mappings since the last such record replace the process's list */
    RECORD_RUNTIME,   /* struct record_runtime */
    RECORD_CODE,      /* a 64-bit key, then a copy of a code object as in cpython/code.h */
    RECORD_NAME,      /* struct record_task, then the thread's name */
    RECORD_SNAPSHOT,  /* struct snapshot: the thread's stack from now on */
    RECORD_SAMPLE,    /* struct record_sample: weights for the thread's latest snapshot */
    RECORD_UNSAMPLED, /* struct record_sample with no task: CPU time of any process that no sample saw */
    RECORD_TASK,      /* struct record_async_task, then its entries, innermost first, and then its name */
    RECORD_EXIT,      /* struct record_task; a tid of 0 is the whole process */
};

/* Records are aligned to 8 bytes. */
struct record {
    uint32_t type;
    uint32_t size; /* of the body */
    uint64_t body[];
};

struct record_task {
    int32_t pid, tid;
};

/* A child starts with its parent's code objects. */
struct record_process {
    int32_t pid, parent; /* the parent is 0 for the first process */
};

/* Only executable mappings are sent. */
struct record_mapping {
    uint64_t start, end, offset;
    uint64_t device, inode; /* any two numbers by which the platform identifies a file; the second is 0 without one */
    uint32_t file_stamp, head_stamp; /* as in struct mapping_stamp */
};

struct record_runtime {
    int32_t pid;
    uint32_t version, free_threaded;
    uint64_t code; /* an address in the executable mapping that holds the interpreter */
};

/* What a thread that is off the CPU waits for. */
enum wait_kind {
    WAIT_NONE,
    WAIT_RUNNABLE,
    WAIT_GIL,
    WAIT_LOCK,
    WAIT_SLEEP,
    WAIT_IO,
    WAIT_OTHER, /* a child, a signal, or a system call of no other kind */
    WAIT_FAULT,
    WAIT_STOPPED,
};

enum {
    SYSCALL_UNKNOWN = -1
};

struct wait_reason {
    uint32_t kind;
    /* With WAIT_IO and WAIT_OTHER: any number that the platform can turn into a call's name, or SYSCALL_UNKNOWN. */
    int32_t syscall;
};

struct sample_weights {
    uint64_t samples;
    uint64_t cpu, wall; /* nanoseconds */
};

struct record_sample {
    struct record_task task;
    int64_t time; /* on the monotonic clock */
    struct sample_weights weights;
    struct wait_reason wait;
};

struct record_async_task {
    struct record_task task; /* the thread of its loop, or else the main thread */
    int64_t time;
    struct sample_weights weights;
    uint32_t flags; /* as in a snapshot */
    uint32_t entry_count;
};
