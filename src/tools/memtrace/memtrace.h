/* A memory trace as its readers see it: tables that grow, and the accesses in batches. */
#pragma once

#include <stdbool.h>

#include "profile/profile.h"
#include "pyprof/trace.h"
#include "util/vec.h"

enum {
    TRACE_LONGEST_TEXT = 4096 /* bytes in the file; the rest is cut off */
};

struct trace_access {
    uint64_t address, instruction;
    uint32_t pid, thread;
    uint32_t function; /* indexes the trace's functions */
    int32_t line;      /* 0 if unknown */
    uint32_t size;
    uint8_t kind, region;
    uint16_t unused;
};

/* Consecutive accesses of one thread. */
struct trace_batch {
    uint32_t process; /* numbers address spaces: an exec starts a new one under the same pid */
    const struct trace_access *accesses;
    size_t count;
};

struct trace_scope {
    const char *command;
    const char *only; /* the function of --only, or "" */
    bool whole_process, fetches;
};

/* The values are in the file format. */
enum trace_end {
    TRACE_PROGRAM_ENDED,
    TRACE_SIZE_REACHED,
};

struct trace_ending {
    uint64_t reason;
    uint64_t left_out[PHASE_COUNT]; /* loads and stores */
    uint64_t elsewhere;             /* and those of programs that ran no script */
    uint64_t cut_processes;         /* those whose last accesses are missing */
    uint64_t untraced_processes;    /* and those that pyprof could not follow */
};

/* Every string went through text_from_bytes(). */
struct memtrace {
    struct trace_scope scope;
    VEC(struct frame) functions; /* they have no line; the first stands for no Python frame */
    bool ended;
    struct trace_ending ending;
};

/* Either function may be NULL. It returns false to stop the reading. */
struct trace_consumer {
    bool (*accesses)(void *context, const struct memtrace *trace, const struct trace_batch *batch);
    bool (*mapping)(void *context, uint32_t pid, const struct trace_span *span, const char *path);
    void *context;
};

const char *trace_region_name(enum trace_region region);
