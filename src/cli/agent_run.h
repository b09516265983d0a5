/* The target options and the run, from start to exit status, of every command that works through an agent. */
#pragma once

#include <time.h>

#include "cli/flags.h"
#include "inject/plan.h"
#include "resolve/sources.h"
#include "session/output_set.h"

/* The keys of agent_run_flags without a letter. A command's own start at FLAG_LONG_ONLY. */
enum {
    AGENT_RUN_KEYS = FLAG_LONG_ONLY + 128
};

/* All zeros is the initial state. */
struct agent_run_options {
    pid_list pids;
    process_id pid; /* the first of them, or 0 */
    char *const *command;
    int64_t duration;
    bool subprocesses, no_subprocesses; /* whichever was given last */
    bool keep_running, ignores_seccomp;
};

void agent_run_options_deinit(struct agent_run_options *options);

/* -p -d -s --no-subprocesses --keep-running --ignore-seccomp */
extern const struct flag agent_run_flags[];

bool agent_run_takes(int key);
/* Takes any key of agent_run_flags. */
bool agent_run_apply(struct agent_run_options *options, int key, const char *value, struct error *error);
/* Call after the last option, with the arguments that remain. A failure is wrong usage. */
bool agent_run_settle(struct agent_run_options *options, char **command, struct error *error);

struct agent_run_result {
    process_id pid; /* of the first target, or of the command */
    time_t start;
    int64_t started_at, duration; /* nanoseconds, on the monotonic clock */
    struct sources *sources;      /* for sources_copy_all() */
    const struct injector *injector;
};

/* Says which of the command's descendants are left out. */
void agent_run_add_notes(const struct agent_run_result *result, struct profile *profile);

/*
 * Launches or attaches, and goes on until the target ends, -d runs out or a signal comes. Once every guest is gone it
 * calls `finish` for the profile, and writes the outputs; but not if no agent ever started. It prints its own errors,
 * sees a launched command out, and returns pyprof's exit status. A fork calls `finish` for each snapshot.
 */
int agent_run(const struct agent_run_options *options, const struct agent_plan *plan, struct output_set *outputs,
              struct profile *(*finish)(void *context, const struct agent_run_result *result));
