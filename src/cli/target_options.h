/* The options that say what to measure and how to treat it. Each command takes some of them. */
#pragma once

#include "cli/flags.h"
#include "resolve/stack_builder.h"

#define TARGET_ARGUMENTS_HELP "keep the target's arguments, which may hold secrets"
#define TARGET_NATIVE_OPTIONS "--native --no-native --native-all"

/* All zeros is the initial state. */
struct target_options {
    pid_list pids;                      /* without repeats */
    process_id first_pid, last_pid;     /* 0 without -p */
    int64_t duration;                   /* nanoseconds; 0 for no limit */
    bool subprocesses, no_subprocesses; /* only the one that was given last is set */
    bool keep_running, nonblocking, tasks, ignores_seccomp, whole_process, keeps_arguments;
    const char *only;
    enum native_mode native;
};

void target_options_deinit(struct target_options *target);
/* `names` is as for flags_add(). */
void target_options_add(struct flag_set *set, struct target_options *target, const char *names);
/* Call after parsing: checks that there is either -p or a command, or a command if the set has no -p. */
bool target_options_check(struct flag_set *set, const struct target_options *target);
