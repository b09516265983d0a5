/*
 * Passing signals on to a launched command exactly once.
 *
 * A signal that was sent to the process group has reached the command already, and one sent to pyprof alone has not,
 * but they look the same. So an idle process stands in the group, and is asked whether it got the signal too.
 */
#pragma once

#include <sys/types.h>

#include "util/error.h"

struct witness {
    pid_t pid;
    int channel;
};

/* The signals to be passed on must be blocked. */
bool witness_init(struct witness *witness, struct error *error);
void witness_deinit(struct witness *witness);

/* Call once for each signal received. */
void witness_pass_on(struct witness *witness, int signal, pid_t command);
