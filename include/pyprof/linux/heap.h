/*
 * The body of the heap agent. It holds totals for each distinct stack (a "site"), not events, so pyprof need not keep
 * up with the target, and the body is still valid after a crash.
 *
 * `records` is append-only. A record's id is its offset in 8-byte words. A record refers only to earlier records, and
 * the id 0 means none.
 */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "pyprof/records.h"

enum {
    HEAP_LARGEST_SMALL_OBJECT = 512,
    HEAP_MOST_POOLS = 8,
};

struct heap_settings {
    uint64_t sample_bytes; /* 0 to record every block */
    uint32_t small_objects, separate_threads;
};

enum heap_record_type {
    HEAP_MODULE, /* struct record_mapping of some native code, then its path and a zero byte */
    HEAP_CODE,   /* a copy of a code object as in cpython/code.h */
    HEAP_NATIVE, /* struct heap_native */
    HEAP_PYTHON, /* struct heap_python */
    HEAP_SITE,   /* struct heap_site */
};

/* Native and Python stacks are two trees. A node stands for a frame together with all its callers. */
struct heap_native {
    uint32_t caller, module;
    uint64_t return_address;
};

struct heap_python {
    uint32_t caller;
    uint32_t value; /* a frame's code; for a marker, the depth of the native frame that spans it, counted from 1 */
    int32_t instruction;
    uint32_t kind; /* as in a snapshot */
};

/* Flags in addition to those of a snapshot. */
enum heap_site_flag {
    HEAP_SITE_ARENA = 1 << 16,    /* memory from which Python allocates its small objects */
    HEAP_SITE_OVERFLOW = 1 << 17, /* collects all stacks for which there was no room */
    HEAP_SITE_MAPPING = 1 << 18,  /* its bytes are the pages that were touched */
    HEAP_SITE_WORKER = 1 << 19,   /* its Python stack is that of the thread that it is inferred to work for */
};

struct heap_stack {
    uint32_t native, python; /* the innermost nodes */
    uint32_t flags;
    int32_t tid; /* 0 unless threads are told apart */
};

struct heap_amount {
    uint64_t bytes, blocks;
};

struct heap_site {
    struct heap_stack stack;
    struct heap_amount allocated, live;
    struct heap_amount at_shutdown; /* what was live as the interpreter began to shut down */
    struct heap_amount at_exit;     /* what was freed once it was gone, by the libraries' exit handlers */
    /* Its live bytes at peak `peak_number`. If there has been a later peak, use `live`: it has not changed since. */
    uint64_t at_peak, peak_number;
    uint64_t most;   /* the most live bytes that it ever had */
    uint64_t growth; /* one bit for each slice of time in which `most` rose */

    uint64_t fall;                /* the furthest that its live bytes have been below `most` */
    uint64_t floor, floor_before; /* the least live bytes in the epoch of its last change, and in the one before */
    uint64_t lasting_at_shutdown; /* as heap_lasting_bytes() */
    uint64_t untouched;           /* at the end, in its very large blocks */
    uint32_t epoch;
    uint16_t free_list;   /* how many of its objects Python can keep for reuse */
    uint16_t type_checks; /* how many of its blocks were checked for such a type */
};

/* Time is cut into periods of 2^period_shift nanoseconds, which double whenever they run out. */
enum {
    HEAP_PERIODS = 1024,
    HEAP_PERIODS_PER_SLICE = HEAP_PERIODS / 64,
    HEAP_FIRST_PERIOD_SHIFT = 18,
    HEAP_LAST_PERIOD_SHIFT = 52,
};

/* Live bytes plus one; 0 in a period without a change. */
struct heap_period {
    uint64_t most, last;
};

/* In bytes. */
struct heap_resident {
    uint64_t now, most;
    uint64_t anonymous; /* the part of `now` that is no file's */
};

struct heap_body {
    uint64_t live, peak, peak_number;
    int64_t began;           /* on the process's monotonic clock */
    uint64_t shutdown;       /* nanoseconds later, when the interpreter began to shut down; or 0 */
    _Atomic uint64_t missed; /* calls that could not be recorded */
    uint32_t foreign;        /* references to the allocator that lead elsewhere, and were left alone */
    uint32_t period_shift;   /* 0 until the agent has started */
    _Atomic uint32_t records_end;
    uint32_t unmeasured; /* the kernel did not tell which pages of some mapping were touched */
    uint32_t has_subinterpreters;
    uint64_t own_bytes;          /* of the agent's private tables */
    struct heap_resident at_end; /* at shutdown, or just before the agent freed its tables; or zeros */
    uint64_t malloc_code, hooked_pools[HEAP_MOST_POOLS]; /* addresses in the code of allocators whose blocks are seen */
    struct heap_period periods[HEAP_PERIODS];
    uint64_t records[]; /* to the end of the body */
};

enum {
    HEAP_FIRST_ID = 1
};

static inline uint32_t heap_record_words(uint32_t body_size)
{
    return (uint32_t)((sizeof(struct record) + body_size + sizeof(uint64_t) - 1) / sizeof(uint64_t));
}

/* An epoch lasts two seconds at first, and twice as long after every fourth. */
static inline uint32_t heap_epoch(uint64_t time)
{
    time = MIN(time, INT64_MAX) + (UINT64_C(1) << 33);
    uint32_t bits = 63 - (uint32_t)__builtin_clzll(time);
    return 4 * bits + (uint32_t)(time >> (bits - 2) & 3);
}

/* Call before the site's live bytes change. */
static inline void heap_enter_epoch(struct heap_site *site, uint32_t epoch)
{
    if (site->epoch == epoch) return;
    site->floor_before = site->epoch + 1 == epoch ? site->floor : site->live.bytes;
    site->floor = site->live.bytes;
    site->epoch = epoch;
}

/*
 * The site's live bytes, minus those that are likely to be freed soon. The site is expected to fall below its maximum
 * by as much as it once did, but not below its recent minimum. A site that never freed anything keeps all its bytes.
 */
static inline uint64_t heap_lasting_bytes(struct heap_site site, uint64_t time)
{
    heap_enter_epoch(&site, heap_epoch(time));
    uint64_t lately = MIN(site.floor, site.floor_before), expected = site.most - MIN(site.fall, site.most);
    return MIN(site.live.bytes, MAX(lately, expected));
}

static inline uint64_t heap_status_bytes(const char *status, const char *field)
{
    const char *line = strstr(status, field);
    return line ? strtoull(line + strlen(field), NULL, 10) * 1024 : 0;
}

/* From the text of /proc/PID/status. */
static inline struct heap_resident heap_resident_parse(const char *status)
{
    return (struct heap_resident){heap_status_bytes(status, "\nVmRSS:"), heap_status_bytes(status, "\nVmHWM:"),
                                  heap_status_bytes(status, "\nRssAnon:") + heap_status_bytes(status, "\nRssShmem:")};
}
