/*
 * Passing signals on to a launched command exactly once.
 *
 * A signal that was sent to the process group has reached the command already, and one sent to pyprof alone has not,
 * but they look the same. So an idle process stands in the group, and is asked whether it got the signal too.
 */
#pragma once

#include "platform/ids.h"
#include "util/error.h"

struct signal_forwarder {
    process_id pid;
    int channel;
};

/* The signals to be passed on must be blocked. */
bool signal_forwarder_init(struct signal_forwarder *forwarder, struct error *error);
void signal_forwarder_deinit(struct signal_forwarder *forwarder);

/* Call once for each signal received. */
void signal_forwarder_forward(struct signal_forwarder *forwarder, int signal, process_id command);
