/* Starting a command as a shell would have. */
#pragma once

#include <signal.h>

#include "platform/ids.h"
#include "util/error.h"

struct launch_options {
    char *const *argv;
    char *const *variables; /* NAME=VALUE to add to its environment, ended by NULL; or NULL */
    sigset_t signal_mask;   /* as pyprof itself was started with */
    bool ignores_sigchld;   /* likewise */
    int output_fd;          /* if not -1, replaces stdout and stderr, and stdin is /dev/null */
};

struct launch {
    process_id pid;
    int channel;
};

/* Forks the child, which waits just before its exec. Under sudo it becomes the user who called sudo. */
bool launch_prepare(struct launch *launch, const struct launch_options *options, struct error *error);
/* Lets it exec. If that fails, the child ends with the shell's status, 126 or 127. */
bool launch_release(struct launch *launch, const char *name, struct error *error);
/* The path, on the heap, of the file that execvp() would run. If there is none, NULL, with errno as it would be. */
char *launch_find_program(const char *name);
/* Words the errno of a failed exec, and returns the shell's status for it. */
int launch_explain(const char *name, int cause, struct error *error);

/* Whether the child has ended, and its status as a shell gives it. It stays unreaped, so that its id stays its own. */
bool launch_ended(const struct launch *launch, int *status);
/* Reaps the child if it has ended or was never released. */
void launch_deinit(struct launch *launch);
