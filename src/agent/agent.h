/*
 * The contract between an agent and the code that all agents share. An agent is a shared library that links this folder
 * and defines agent_start(), agent_stop() and agent_forked(). It needs only libc, and exports only what it marks.
 *
 * A library stays loaded, and can be started and stopped any number of times. Nothing is called when the process exits,
 * crashes or calls exec, so the body (the agent's part of the shared memory) must be valid at every instant.
 */
#pragma once

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

#include "platform/clock.h"
#include "pyprof/linux/agent.h"

/*
 * Installs the hooks, or changes nothing and returns agent_fail(). The body is all zeros, and agent_is_active() holds.
 *
 * In a launched process this runs on the main thread with the GIL held, after the interpreter is initialised and before
 * the script's first line. In an attached process it runs on the agent's control thread, which has a temporary thread
 * state and the GIL if the plan says `needs_gil`; if the GIL does not exist yet, it runs on the main thread instead. In
 * a free-threaded build "the GIL" is an attached thread state, and other threads keep running.
 */
bool agent_start(void);

/*
 * Removes the hooks, with the GIL if the plan says `needs_gil`. agent_is_active() is already false, and pyprof may have
 * read the body. Returns true if no thread can touch the body any more; the body is then unmapped.
 */
bool agent_stop(void);

/*
 * Runs in the child of a fork, inside fork() and before the interpreter knows of it. The hooks are still installed, and
 * the body, at the same address, is all zeros again. agent_is_active() tells whether pyprof follows this child; if not,
 * only the body's first AGENT_STUB_SIZE bytes are still mapped.
 */
void agent_forked(void);

/* Each agent defines this: the most of the body to map at `agent_body`, in whole pages, or SIZE_MAX for all. */
extern const size_t agent_mapped_size __attribute__((visibility("hidden")));

enum {
    AGENT_STUB_SIZE = AGENT_BODY_OFFSET
};

/* Both stay readable for ever, because a hook may run after the agent has stopped. */
extern union agent_shared {
    struct agent_header header;
    char pages[AGENT_BODY_OFFSET];
} agent_shared __attribute__((visibility("hidden")));
extern union agent_switch {
    _Atomic bool on; /* the kernel clears it in the child of any fork */
    char pages[AGENT_BODY_OFFSET];
} agent_switch __attribute__((visibility("hidden")));

/* Valid from agent_start() to the end of agent_stop(). Pages cost memory only once they are touched. */
extern void *agent_body __attribute__((visibility("hidden")));

static inline const struct agent_header *agent_header(void)
{
    return &agent_shared.header;
}

/* Whether pyprof is alive and wants events. Every hook checks this first, and must not touch the body otherwise. */
static inline bool agent_is_active(void)
{
    return atomic_load_explicit(&agent_switch.on, memory_order_relaxed) &&
           atomic_load_explicit(&agent_shared.header.liveness, memory_order_relaxed) & FUTEX_TID_MASK;
}

/*
 * A launched or forked process has no control thread to call agent_stop(). So a hook that finds agent_is_active() false
 * calls this, if it holds the GIL at a point where Python code could run; agent_stop() may then run at once. Hooks that
 * never run at such a point stay installed, and pass every call through.
 */
void agent_stop_if_detached(void);

/* For agent_start(): stores a message for the user, with the cause and what to do about it, and returns false. */
bool agent_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Reads a clock, in nanoseconds. Returns 0 for the CPU clock of a thread that has ended. */
static inline uint64_t agent_clock(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) == 0 ? (uint64_t)(time.tv_sec * SECOND + time.tv_nsec) : 0;
}
