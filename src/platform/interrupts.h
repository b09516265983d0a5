/* Taking the requests that a user sends to pyprof, such as Ctrl-C, and passing them on to a launched command. */
#pragma once

#include "platform/launch.h"

enum interrupt {
    INTERRUPT_NONE,
    INTERRUPT_STOP,   /* Ctrl-C, or another request to end */
    INTERRUPT_ROTATE, /* SIGUSR1 */
    INTERRUPT_OTHER,  /* it means nothing to pyprof, and is only to be passed on */
};

struct interrupts {
    struct event_source source; /* ready while one is waiting */

    /* The platform's own. */
    int latest;
    process_id monitor;
    struct event_source monitor_channel;
};

/*
 * From here on, an interrupt waits until it is taken, and a failed write returns an error instead of ending pyprof.
 * If a command is to be launched, pass its options: this notes in them the state that the command must inherit.
 * Call interrupts_deinit() even after a failure.
 */
bool interrupts_init(struct interrupts *interrupts, struct launch_options *launch, struct error *error);
void interrupts_deinit(struct interrupts *interrupts);

/* Takes the oldest one. It never waits. */
enum interrupt interrupts_take(struct interrupts *interrupts);
/* Whether the command is prepared for the one just taken, which would otherwise kill it. */
bool interrupts_is_handled(const struct interrupts *interrupts, process_id command);
/* Sends the one just taken to the command, unless the command has received it too. */
void interrupts_forward(const struct interrupts *interrupts, process_id command);
