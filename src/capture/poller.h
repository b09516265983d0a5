/*
 * What the engines that poll have in common: the jittered ticks, deciding which threads are owed a sample, and
 * copying those that sleep. Each engine brings its own way to copy a thread that runs.
 */
#pragma once

#include "capture/copier.h"
#include "capture/engine.h"

struct poller {
    struct engine_context context;
    struct copier copier;
    struct tick tick;
    int64_t next_tick;
    unsigned short random[3];
    /* Copies the thread, now or later, and then calls poller_deliver(). What is due stays due until it does. */
    void (*copy_running)(struct poller *poller, struct target *target, struct thread *thread);
};

void poller_init(struct poller *poller, const struct engine_context *context);
void poller_deinit(struct poller *poller);

/* Runs a tick if one is due, and returns the time of the next. */
int64_t poller_step(struct poller *poller, int64_t now);

/* Sends the copier's snapshot of a running thread, with all that is due to it. */
void poller_deliver(struct poller *poller, struct target *target, struct thread *thread);
