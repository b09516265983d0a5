/*
 * What pyprof learns of a process's threads from outside while the agent counts: their names, and the CPU time of those
 * that make no calls, which the agent cannot record if the process dies.
 */
#pragma once

#include "cpython/tstates.h"
#include "inject/plan.h"
#include "profile/profile.h"
#include "sampler/page_cache.h"

struct watched_thread {
    const char *name; /* interned, or NULL */
    unsigned looks;
    int32_t tid;  /* to which `cpu` belongs */
    uint64_t cpu; /* its CPU clock at the latest look */
};

/* All zeros is the initial state. */
struct watch {
    VEC(struct watched_thread) threads; /* by the agent's numbers */
    struct tstate_index tstates;
    int64_t next_round;
    bool displaced; /* another profile function was seen in the place of the agent's */
};

void watch_deinit(struct watch *watch);
/* Looks at new threads, and now and then at all; with `thorough`, at all. Afterwards `threads` has each of them. */
void watch_look(struct watch *watch, const struct agent_process *agent, struct page_cache *pages,
                struct profile *profile, bool thorough);
