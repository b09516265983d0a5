/* The run, from start to exit status, of every command that works through an agent. */
#pragma once

#include <time.h>

#include "inject/plan.h"
#include "resolve/sources.h"
#include "session/output_set.h"

struct agent_run_options {
    pid_list pids;
    process_id pid; /* the first of them, or 0 */
    char *const *command;
    int64_t duration;
    bool subprocesses, no_subprocesses; /* whichever was given last */
    bool keep_running, ignores_seccomp;
};

struct agent_run_result {
    process_id pid; /* of the first target, or of the command */
    time_t start;
    int64_t started_at, duration; /* nanoseconds, on the monotonic clock */
    struct sources *sources;
    const struct output_set *outputs;
    const struct injector *injector;
};

/* For `finish`: gives the profile its times, its source code, and notes on the descendants that are left out. */
void agent_run_complete(const struct agent_run_result *result, struct profile *profile);

/*
 * Launches or attaches, and goes on until the target ends, -d runs out or a signal comes. Once every guest is gone it
 * calls `finish` for the profile, and writes the outputs; but not if no agent ever started. It prints its own errors,
 * sees a launched command out, and returns pyprof's exit status. A fork calls `finish` for each snapshot.
 */
int agent_run(const struct agent_run_options *options, const struct agent_plan *plan, struct output_set *outputs,
              struct profile *(*finish)(void *context, const struct agent_run_result *result));
