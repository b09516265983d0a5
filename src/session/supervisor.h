/* Taking signals during a measurement, and seeing a launched command out. */
#pragma once

#include <stdio.h>

#include "platform/launch.h"
#include "platform/signal_forwarder.h"

/* Whoever launches the command. */
struct supervisor_host {
    void *context;
    process_id (*running_command)(void *context); /* 0 unless it runs */
    int (*command_status)(void *context);         /* as a shell gives it; -1 while there is none, or if it was lost */
    /* Until the command ends or a signal comes, for which it calls supervisor_take_signal(). -1 is no time limit. */
    void (*wait)(void *context, int timeout_ms);
};

struct supervisor {
    struct supervisor_host host;
    struct signal_forwarder forwarder; /* only with a launched command */
    FILE *command_output;              /* if that is captured */
    int signals;                       /* readable when one has come */
    bool signalled;                    /* by one that ends the measurement */
    /* Set the first to keep SIGUSR1 from a command that it would kill. The others then tell of the latest. */
    bool uses_sigusr1, got_sigusr1, passed_on_sigusr1;
};

/* What becomes of a launched command that still runs when the measurement is over. */
enum exit_policy {
    EXIT_POLICY_WAIT,         /* its status is pyprof's */
    EXIT_POLICY_WAIT_BRIEFLY, /* the same for a grace period, and then the next */
    EXIT_POLICY_TERMINATE,    /* SIGTERM, and after a grace period SIGKILL; its status does not count */
};

/*
 * From here on, the signals that would end pyprof wait to be taken. `launch` is NULL without a command, and is
 * completed here. With `captures_output` the command gets no input, and its output is shown only if it fails.
 */
bool supervisor_init(struct supervisor *supervisor, struct supervisor_host host, struct launch_options *launch,
                     bool captures_output, struct error *error);
void supervisor_deinit(struct supervisor *supervisor);

/* Passes a waiting signal on to the command, and returns whether it ends the measurement. */
bool supervisor_take_signal(struct supervisor *supervisor);

/* Sees the command out, and returns pyprof's exit status. */
int supervisor_finish(struct supervisor *supervisor, enum exit_policy policy, bool succeeded);
