/* What all parts of the agent share while it counts. */
#pragma once

#include <pthread.h>

#include "agent/interpreter.h"
#include "pyprof/calls.h"

extern struct globals {
    struct calls_body *body;
    struct calls_settings settings;
    unsigned generation;  /* interpreter_generation() when the agent started */
    uint32_t serial;      /* changes with each start, stop and fork, which invalidates thread-local data */
    pthread_mutex_t lock; /* for adding a thread or a function; never held while waiting for anything */
} globals __attribute__((visibility("hidden")));

static inline void globals_add_finding(enum calls_finding finding)
{
    if (!(globals.body->findings & finding)) __atomic_or_fetch(&globals.body->findings, finding, __ATOMIC_RELAXED);
}

/* Whether the interpreter has been restarted since the start. Its old objects may be freed, whoever holds them. */
static inline bool globals_interpreter_restarted(void)
{
    return globals.generation != interpreter_generation();
}
