/* What to measure and how to treat it. Each command takes some of these options. */
#pragma once

#include "platform/process.h"
#include "resolve/stack_builder.h"

/* All zeros is the initial state. */
struct target_options {
    pid_list pids;                      /* without repeats */
    process_id first_pid, last_pid;     /* 0 without -p */
    char *const *command;               /* to launch, without -p; ends with NULL */
    int64_t duration;                   /* nanoseconds; 0 for no limit */
    bool subprocesses, no_subprocesses; /* only the one that was given last is set */
    bool keep_running, nonblocking, tasks, ignores_seccomp, whole_process, keeps_arguments;
    const char *only; /* a Python function, or NULL */
    enum native_mode native;
};
