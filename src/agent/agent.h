/*
 * The part of every agent that ties it to pyprof. A kind of agent is a shared library that links this and defines the
 * three agent_ functions. It needs libc only, and exports nothing that it does not mark.
 *
 * One library serves any number of visits, one after the other. Nothing is called when the process exits, crashes or
 * calls exec, so the body must make sense at every instant.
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
 * In a launched process this runs on the main thread with the GIL held, once the interpreter is initialised and before
 * the script's first line. In a running one it runs on a thread of the link's own, which has a passing thread state and
 * the GIL if the plan says `needs_gil`; but where the GIL does not exist yet, on the main thread before its next
 * instruction. In a free-threaded build "the GIL" is an attached thread state, and other threads run on.
 */
bool agent_start(void);

/*
 * Takes the hooks out, with the GIL if the plan says `needs_gil`. agent_is_active() is false by now, and pyprof may
 * have read the body already. Returns whether no thread can still touch the body, which is then unmapped.
 */
bool agent_stop(void);

/*
 * Runs in the child of a fork, inside fork() and before the interpreter knows of it. The hooks are still in, and the
 * body, at the same address, is all zeros again. agent_is_active() tells whether pyprof follows this child; if not,
 * only the body's first AGENT_STUB_SIZE bytes are left.
 */
void agent_forked(void);

/* How much of the body the link maps at `agent_body`, if there is that much: whole pages, or SIZE_MAX. */
extern const size_t agent_mapped_size __attribute__((visibility("hidden")));

enum {
    AGENT_STUB_SIZE = AGENT_BODY_OFFSET
};

/* Both stay readable for good, in hooks that outlive a visit too. */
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

/* Whether pyprof is alive and wants events. Every hook asks this first, and leaves the body alone if not. */
static inline bool agent_is_active(void)
{
    return atomic_load_explicit(&agent_switch.on, memory_order_relaxed) &&
           atomic_load_explicit(&agent_shared.header.liveness, memory_order_relaxed) & FUTEX_TID_MASK;
}

/*
 * A launched or forked process has no thread of ours to call agent_stop(). So a hook that holds the GIL, at a point
 * where Python code could run, calls this on finding agent_is_active() false: it may call agent_stop() at once. Hooks
 * that never stand at such a point just stay, and pass everything through.
 */
void agent_stop_if_detached(void);

/* The address of a function or variable that the interpreter exports, or NULL. It takes the loader's lock. */
void *interpreter_symbol(const char *name);

/* For agent_start(): leaves pyprof a message that names the cause and the cure, and returns false. */
bool agent_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Reads a clock, in nanoseconds. Returns 0 for the CPU clock of a thread that has ended. */
static inline uint64_t agent_clock(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) == 0 ? (uint64_t)(time.tv_sec * SECOND + time.tv_nsec) : 0;
}
