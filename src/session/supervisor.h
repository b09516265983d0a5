/* What happens to a launched command once the measurement is over, and pyprof's exit status. */
#pragma once

#include "session/event_loop.h"

/* For a command that is still running. */
enum exit_policy {
    EXIT_POLICY_WAIT,         /* wait for it; its status is pyprof's */
    EXIT_POLICY_WAIT_BRIEFLY, /* wait for the grace period, then terminate it */
    EXIT_POLICY_TERMINATE,    /* send SIGTERM, and after the grace period SIGKILL; its status does not count */
};

/*
 * Applies the policy, and returns pyprof's exit status. `output` is the file that has captured the command's output,
 * or NULL. It is copied to stderr if the command fails.
 */
int supervisor_finish(struct event_loop *loop, enum exit_policy policy, bool succeeded, FILE *output);
