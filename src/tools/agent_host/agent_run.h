/* The run of a command that works through an agent, `calls` or `heap`, from its start to the exit status. */
#pragma once

#include <time.h>

#include "inject/plan.h"
#include "resolve/sources.h"
#include "session/output_set.h"
#include "session/target_options.h"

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
 * Launches or attaches, and measures until the target ends, the duration is over or an interrupt comes. It then stops
 * the agents, calls `finish` for the profile and writes the outputs, unless no agent ever started. A fork of pyprof
 * also calls `finish` for each snapshot. It prints its own errors, waits for a launched command or ends it, and returns
 * pyprof's exit status.
 */
int agent_run(const struct target_options *options, const struct agent_plan *plan, struct output_set *outputs,
              struct profile *(*finish)(void *context, const struct agent_run_result *result));
