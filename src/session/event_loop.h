/*
 * The event loop of every command that measures. The command does what is due, and then calls event_loop_wait() with
 * its own sources. The loop takes interrupts, passes them on to a launched command, and watches that command and the
 * sampler process.
 */
#pragma once

#include "platform/interrupts.h"
#include "sampler/capture.h"

struct event_loop {
    struct interrupts interrupts;
    bool has_command;
    /* The command is the child of this capture's sampler process. Without a capture, it is started in `launch`. */
    struct capture *capture;
    struct launch launch;
    struct event_source children;
    VEC(struct event_source *) sources;

    bool signalled; /* by an interrupt that ends the measurement */
    /* Set the first to keep SIGUSR1 from a command that it would kill. The others describe the latest SIGUSR1. */
    bool uses_sigusr1, got_sigusr1, passed_on_sigusr1;
};

/*
 * From here on, interrupts wait for the loop. `launch` is NULL without a command, and is completed here. `capture` may
 * be NULL; otherwise start it next. After a failure there is nothing to deinit.
 */
bool event_loop_init(struct event_loop *loop, struct launch_options *launch, struct capture *capture,
                     struct error *error);
void event_loop_deinit(struct event_loop *loop);

/* Adds a source to the next wait only. Afterwards its `ready` says whether there is something to do. */
void event_loop_add(struct event_loop *loop, struct event_source *source);
/* Waits for a source, an interrupt, a change in the command or the sampler process, or the deadline. */
void event_loop_wait(struct event_loop *loop, int64_t deadline);
/* Handles one interrupt, for a caller that has waited for `interrupts.source` outside the loop. */
void event_loop_take_interrupt(struct event_loop *loop);

/* The command's id while it runs, and otherwise 0. */
process_id event_loop_running_command(const struct event_loop *loop);
/* The command's exit status; -1 while there is none, or if it was lost with the sampler process. */
int event_loop_command_status(const struct event_loop *loop);
