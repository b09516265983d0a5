/* What to capture, and how it went. */
#pragma once

#include <stdint.h>

#include "platform/launch.h"
#include "platform/process.h"

struct engine;

/* It is sent to the sampler process: a new pointer needs a place in struct sampler_request. */
struct capture_options {
    process_id pid;                         /* the process to attach to, or 0 */
    pid_list more_pids;                     /* others to attach to as well */
    struct launch_options launch;           /* the command, if `pid` is 0 */
    const struct engine *engine, *fallback; /* the second, or NULL, is for when the first cannot run */
    uint32_t rate;
    int64_t duration;  /* nanoseconds; 0 for no limit */
    bool idle;         /* threads off the CPU too */
    bool gil;          /* only the holder of the GIL, on the CPU or off it */
    bool tasks;        /* suspended asyncio tasks too */
    bool subprocesses; /* all descendants too */
    bool native, kernel, thread_names;
};

/* As in struct engine. The name is empty if there is no engine. */
struct engine_facts {
    char name[16];
    bool exact, polls;
};

/* In shared memory, so it holds no pointers. */
struct capture_counts {
    struct engine_facts engine;             /* the one that ran */
    struct engine_facts passed_over_engine; /* the better one that could not run, if any */
    struct error passed_over;               /* why it could not */
    _Atomic uint64_t missed_ticks;          /* the sampler came too late for them */
    _Atomic uint64_t stalled_ticks;         /* those of them that no later sample stands for */
    _Atomic uint64_t overflowed;            /* the resolver was too far behind */
    _Atomic uint64_t denied;                /* a thread could not be stopped */
    _Atomic uint64_t rested;                /* left out, because samples were taking too much of a CPU */
    _Atomic uint64_t throttles;             /* times that the kernel paused a clock */
    _Atomic uint64_t unreadable_pages;
    _Atomic uint64_t unfollowed; /* processes that there was no room to follow */

    /* CPU time, in nanoseconds. */
    _Atomic int64_t target_cpu; /* the kernel's count, for the processes that run Python */
    _Atomic int64_t unseen_cpu; /* the part of it that showed only when a process was reaped */
    _Atomic int64_t other_cpu;  /* of followed processes that run no Python */
    _Atomic int64_t sampled_cpu,
        filtered_cpu;   /* of the samples that were sent, and of those that the options left out */
    int64_t excess_cpu; /* as in struct tick */
};
