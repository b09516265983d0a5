/*
 * Stopping one thread for a moment, without harm: request a stop, poll until it happens, and release the thread.
 *
 * The program must not be able to tell, even if the caller dies meanwhile. It loses no signal, and each system call
 * gives the result that it would have given. If a stop has cut a call short, the platform has the thread finish it, and
 * the caller must go on polling until then. EVENT_CHILD (platform/events.h) announces that there is something to poll.
 */
#pragma once

#include "platform/maps.h"
#include "pyprof/registers.h"
#include "util/error.h"

/* A stopped thread's registers. */
struct cpu_state {
    struct registers registers;
    uint64_t pthread;    /* the thread's pthread_t, or 0 where the registers do not tell it */
    long syscall;        /* the call that it is leaving, as in struct thread_block; or -1 */
    long syscall_result; /* only with a call */
    uint64_t syscall_arguments[6];
};

enum thread_stop_cause {
    STOP_REQUESTED,
    STOP_SIGNAL,      /* the thread is about to receive one */
    STOP_JOB_CONTROL, /* its process is being stopped */
    STOP_SYSCALL,     /* it is entering or leaving a call that it was sent to finish */
};

/* The caller sets the first three members, and zeros the rest. */
struct thread_stop {
    process_id pid;
    thread_id tid;  /* becomes the process's id if the thread calls exec */
    bool own_child; /* the caller started the process, so polling must not collect its exit status */
    enum thread_stop_cause stop;
    int signal; /* with STOP_SIGNAL, and else 0 */
    struct cpu_state state;
    struct completion *completion; /* not NULL while the thread is finishing a system call */
};

/* What the caller keeps for each process, so that a thread need not wait while the platform looks it up again. */
struct thread_stop_hints {
    const struct maps *maps;
    uint64_t code[2]; /* addresses that the platform has found there; zero at first */
};

enum thread_stop_event {
    THREAD_STOP_PENDING, /* it has not reached user mode or a CPU yet, or it is finishing a system call */
    THREAD_STOP_STOPPED, /* `state` is filled in; call thread_stop_release() soon */
    THREAD_STOP_GONE,    /* it ended or was released, and nothing is left to do */
};

enum thread_stop_outcome {
    THREAD_STOP_REQUESTED,
    THREAD_STOP_MISSED, /* it ended, or another open request must be polled first */
    THREAD_STOP_DENIED, /* no permission, or a debugger holds it */
};

/* Checks that on this system a stop can be kept from changing a system call's result. */
bool thread_stop_check_kernel(struct error *error);
/* Checks that pyprof may see enough of this process for that. */
bool thread_stop_check_process(process_id pid, struct error *error);

/* Asks the thread to stop. `others_pending`: an earlier request, for any thread, is still open. */
enum thread_stop_outcome thread_stop_request(const struct thread_stop *trace, bool others_pending);
/* Never blocks. With `overdue` it also notices, at some cost, a thread that an exec replaced. */
enum thread_stop_event thread_stop_poll(struct thread_stop *trace, bool overdue);
/* If the stop has made a waiting system call fail, has the system start it again, and returns true. */
bool thread_stop_restart_wait(struct thread_stop *trace);
/*
 * Lets a stopped thread go on as if nothing had happened. If false, go on polling: it is finishing a system call, as
 * `completion` then shows, or it is being killed. `hints` may be NULL.
 */
bool thread_stop_release(struct thread_stop *trace, struct thread_stop_hints *hints);
/* Whether the thread is still in the call in which it was stopped, with the same stack. */
bool thread_stop_is_finishing_call(const struct thread_stop *trace);
/* Whether the caller must not exit before the polling of this thread is over, however long that takes. */
bool thread_stop_needs_tracer(const struct thread_stop *trace);
