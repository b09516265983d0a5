/*
 * The threads of one process, and which of them run, as the system tells it.
 *
 * Asking about every thread on every tick would cost more than the samples. Threads that ran recently ("hot" ones)
 * are asked each time. A sweep asks the others: periodically, and when the process's CPU clock shows time that the hot
 * threads do not explain.
 */
#pragma once

#include "platform/process.h"
#include "platform/thread.h"
#include "sampler/cpu_budget.h"
#include "sampler/page_cache.h"
#include "sampler/stream.h"

struct thread {
    struct os_thread task;
    thread_id inner_tid; /* the id by which its process knows it */
    struct thread_usage usage;
    enum os_thread_state state;
    int processor;
    enum on_cpu on_cpu; /* while it shows as running */
    struct on_cpu_test on_cpu_test;
    int64_t last_ran;
    int64_t sampled_at; /* the time of the last tick that handled it */
    bool moved;         /* it has run since its last snapshot */

    struct cpu_budget budget;
    struct wait_reason wait; /* as of its last snapshot */
    bool wanted;             /* that snapshot passed the filters, and was sent */
    int careful_samples;     /* still to be taken by the read engine with more readings */
    bool stopping;           /* sampler/stopper.h has an open request for it */
    bool finishing;          /* it is finishing a system call that a stop disturbed, so its last snapshot still holds */
    unsigned broken_copies;  /* in a row */
    int64_t rest_until;      /* not to be stopped before */
    page_list pages;

    uint64_t name_hash;
    int64_t next_naming, naming_gap;
    bool naming_put_off; /* the name was not looked up at its last snapshot */
};

/* Called for a running thread the moment that it is found: a little later it may be doing something else. */
struct runner_hook {
    void (*call)(void *context, process_id pid, struct thread *thread);
    void *context;
};

struct activity {
    struct runner_hook hook; /* unless its call is NULL */
    struct os_process process;
    VEC(struct thread *) threads;
    struct map by_tid;
    int64_t cpu;         /* the process's clock */
    int64_t thread_cpu;  /* the sum of all that its threads were seen to use */
    int64_t unexplained; /* `cpu` less `thread_cpu`, at the last sweep */
    int64_t last_sweep;
};

/* With `is_new`, all the CPU time that the process has used counts as part of the recording. */
bool activity_init(struct activity *activity, process_id pid, bool is_new);
void activity_deinit(struct activity *activity);
/* Forgets the CPU time that its threads have used so far. */
void activity_clear_budgets(struct activity *activity);
/* Returns false once the process is gone. A zombie is not gone yet. */
bool activity_read_clock(const struct activity *activity, int64_t *cpu);

/*
 * Brings the threads up to date, and sends a record for each that ended. Returns false once the process has ended. With
 * `wakers_too`, a thread that was woken counts as running before it has had a CPU.
 */
bool activity_update(struct activity *activity, int64_t now, bool wakers_too, struct stream *stream);
/* Asks again about one thread, in full. */
void activity_refresh(struct activity *activity, struct thread *thread, int64_t now);

struct thread *activity_thread(const struct activity *activity, thread_id tid);
/* Whether the thread has been put on a CPU since it was last asked about. */
bool activity_has_run(struct thread *thread);

/* For an engine that learns of threads by itself, in place of activity_update(). */

struct thread *activity_adopt(struct activity *activity, thread_id tid);
/* Drops the threads whose state is OS_THREAD_DEAD, and sends a record for each. Returns whether there were any. */
bool activity_remove_dead(struct activity *activity, struct stream *stream);
