/* Taking signals during a measurement, and seeing a launched command out. */
#pragma once

#include <stdio.h>

#include "os/launch.h"
#include "os/witness.h"

/* Whoever launches the command. */
struct escort_host {
    void *context;
    pid_t (*running_command)(void *context); /* 0 unless it runs */
    int (*command_status)(void *context);    /* as a shell gives it; -1 while there is none, or if it was lost */
    /* Until the command ends or a signal comes, for which it calls escort_take_signal(). -1 is no time limit. */
    void (*wait)(void *context, int timeout_ms);
};

struct escort {
    struct escort_host host;
    struct witness witness; /* only with a launched command */
    FILE *command_output;   /* if that is captured */
    int signals;            /* readable when one has come */
    bool signalled;         /* by one that ends the measurement */
    /* Set the first to keep SIGUSR1 from a command that it would kill. The others then tell of the latest. */
    bool uses_sigusr1, got_sigusr1, passed_on_sigusr1;
};

/* What becomes of a launched command that still runs when the measurement is over. */
enum farewell {
    FAREWELL_AWAIT, /* its status is pyprof's */
    FAREWELL_HURRY, /* the same for a grace period, and then the next */
    FAREWELL_END,   /* SIGTERM, and after a grace period SIGKILL; its status does not count */
};

/*
 * From here on, the signals that would end pyprof wait to be taken. `launch` is NULL without a command, and is
 * completed here. With `captures_output` the command gets no input, and its output is shown only if it fails.
 */
bool escort_init(struct escort *escort, struct escort_host host, struct launch_options *launch, bool captures_output,
                 struct error *error);
void escort_deinit(struct escort *escort);

/* Passes a waiting signal on to the command, and returns whether it ends the measurement. */
bool escort_take_signal(struct escort *escort);

/* Sees the command out, and returns pyprof's exit status. */
int escort_finish(struct escort *escort, enum farewell farewell, bool succeeded);
