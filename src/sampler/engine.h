/* A way to take snapshots. An engine runs in the sampler process, and writes to the process tree's stream. */
#pragma once

#include "sampler/options.h"
#include "sampler/process_tree.h"

struct engine_context {
    const struct capture_options *options;
    struct process_tree *tree;
    struct capture_counts *counts;
    process_id own_child; /* the launched command, or 0 */
};

struct engine {
    const char *name;
    bool exact; /* every stack that it gives is one that happened */
    bool polls; /* it finds running threads and new processes by looking at each tick; the kernel does not tell it */

    /* Whether this machine and user allow it, whatever the target. NULL if any do. */
    bool (*probe)(struct error *error);
    /* The tree holds its first process; a launched one has not started yet. Returns the engine's state, or NULL. */
    void *(*create)(const struct engine_context *context, struct error *error);
    /* Does what is due, and returns when to call again at the latest. A SIGCHLD brings an earlier call. */
    int64_t (*step)(void *state, int64_t now);
    /* CPU time that it has seen threads use, and is still going to give to their samples. NULL if there is none. */
    int64_t (*held_cpu)(void *state);
    /* A source that brings an earlier call too. NULL if there is none. */
    struct event_source (*alarm)(void *state);
    /* Called instead of step() once sampling is over; the first call sends the last records. Returns whether it
     * still has a hold on some thread. NULL if it has nothing to finish. */
    bool (*wind_down)(void *state);
    /* Whether to let go of such a thread now could change a system call's result. NULL if it never could. */
    bool (*must_hold_on)(void *state);
    void (*destroy)(void *state);
};

enum {
    ENGINE_BPF_HIGHEST_RATE = 10000
};

/* Checks that the ptrace engine can stop the tree's threads without changing a system call's result. */
bool engine_ptrace_check(const struct process_tree *tree, struct error *error);

extern const struct engine engine_bpf, engine_ptrace, engine_read;
/* The best first. Ends with NULL. */
extern const struct engine *const engines[];
/* For naming an engine to another process. NULL has a number too. */
size_t engine_number(const struct engine *engine);
const struct engine *engine_from_number(size_t number);
