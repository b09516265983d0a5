/*
 * What the engines that poll have in common: the jittered ticks, deciding which threads are owed a sample, and
 * copying those that sleep. Each engine brings its own way to copy a thread that runs.
 */
#pragma once

#include "sampler/copier.h"
#include "sampler/engine.h"
#include "sampler/sample_timer.h"

struct poller {
    struct engine_context context;
    struct copier copier;
    struct tick tick;
    struct sample_timer timer;
    bool taken[1024]; /* by CPU: this tick has found a thread on it */
    /* To tell whether a thread has left its CPU only to make way for the sampler. */
    struct os_thread self;
    int64_t woke_at;          /* by that CPU's clock, or 0 */
    int64_t shares_cpu_until; /* after this, no thread has shared our CPU lately, and `woke_at` is not read */
    /* Books what a running thread is owed, copies it now or later, and then calls poller_deliver(). */
    void (*sample_runner)(struct poller *poller, struct target *target, struct thread *thread);
};

void poller_init(struct poller *poller, const struct engine_context *context);
void poller_deinit(struct poller *poller);

/* These serve as step() and held_cpu() for an engine whose state starts with a poller. */
int64_t poller_step(void *state, int64_t now);
int64_t poller_held_cpu(void *state);

/* Whether threads count while they are off the CPU. */
bool poller_counts_waiting(const struct poller *poller);
/* Books this tick to a thread that shows as running. Returns whether it is owed a sample for it. */
bool poller_book(struct poller *poller, struct thread *thread);
/* Sends the copier's snapshot of a running thread, with all that is due to it. What is not sent stays due. */
void poller_deliver(struct poller *poller, struct target *target, struct thread *thread, int64_t time);
