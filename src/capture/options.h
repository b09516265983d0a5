/* What to capture, and how it went. */
#pragma once

#include <stdint.h>

#include "os/launch.h"

struct engine;

struct capture_options {
    pid_t pid;                              /* the process to attach to, or 0 */
    struct launch_options launch;           /* otherwise */
    const struct engine *engine, *fallback; /* the second, or NULL, is for when the first cannot run */
    uint32_t rate;
    int64_t duration; /* nanoseconds; 0 for no limit */
    bool idle;        /* threads off the CPU too */
    bool gil;         /* only the holder of the GIL, on the CPU or off it */
    bool tasks;       /* suspended asyncio tasks too */
    bool native, kernel, subprocesses, thread_names;
};

struct capture_counts {
    const struct engine *engine;             /* that ran */
    const struct engine *passed_over_engine; /* the next better one, if that is a fallback */
    struct error passed_over;                /* why */
    _Atomic uint64_t missed_ticks;           /* the sampler came too late for them */
    _Atomic uint64_t overflowed;             /* the resolver was too far behind */
    _Atomic uint64_t denied;                 /* a thread could not be stopped */
    _Atomic uint64_t rested;                 /* left out, because samples were taking too much of a CPU */
    _Atomic uint64_t throttles;              /* times that the kernel paused a clock */
    _Atomic uint64_t unreadable_pages;
    _Atomic uint64_t unfollowed; /* processes */
    _Atomic int64_t target_cpu;
};
