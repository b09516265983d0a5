/*
 * Stopping one thread for a moment, without harm.
 *
 * A thread is seized for one stop only: a tracee's signals, ignored ones too, pass through its tracer. It stays traced
 * longer only if the stop has disturbed a system call: see completion.h. Stops are looked at and never consumed, so the
 * kernel still delivers a signal if the tracer dies holding it. The caller keeps SIGCHLD blocked; it announces each
 * event.
 */
#pragma once

#include "platform/ids.h"
#include "platform/linux/thread_registers.h"
#include "util/error.h"

struct completion;
struct process_hints;

enum thread_stop_cause {
    STOP_REQUESTED,
    STOP_SIGNAL,      /* the thread is about to receive one */
    STOP_JOB_CONTROL, /* its process is being stopped */
    STOP_SYSCALL,     /* it is entering or leaving one, under PTRACE_SYSCALL */
};

struct thread_stop {
    process_id pid;
    thread_id tid;
    bool own_child; /* the process's exit status is someone else's to collect */
    enum thread_stop_cause stop;
    int signal; /* with STOP_SIGNAL, and else 0 */
    struct cpu_state state;
    struct completion *completion; /* while the thread is finishing a system call */
};

enum thread_stop_event {
    THREAD_STOP_PENDING, /* it has not reached user mode or a CPU yet, or it is finishing a system call */
    THREAD_STOP_STOPPED, /* `state` is filled in; call thread_stop_release() soon */
    THREAD_STOP_GONE,    /* it ended or was let go, and nothing is left to do */
};

enum thread_stop_outcome {
    THREAD_STOP_REQUESTED,
    THREAD_STOP_MISSED, /* it ended, or this is a bad moment */
    THREAD_STOP_DENIED, /* no permission, or it has another tracer */
};

/* Checks that on this kernel a stop can be kept from changing a system call's result. */
bool thread_stop_check_kernel(struct error *error);
/* The same for what pyprof may see of this process. */
bool thread_stop_check_process(process_id pid, struct error *error);

/* Asks the thread to stop. `others_pending`: an earlier request, for any thread, is still open. */
enum thread_stop_outcome thread_stop_request(const struct thread_stop *trace, bool others_pending);
/* Never blocks. With `overdue` it also notices, at some cost, a thread that an exec replaced. */
enum thread_stop_event thread_stop_poll(struct thread_stop *trace, bool overdue);
/* If the stop has failed a system call with EINTR, has the kernel start it again, and returns true. */
bool thread_stop_restart_wait(struct thread_stop *trace);
/*
 * Lets a stopped thread go on as if nothing had happened. If false, go on polling: it is finishing a system call, as
 * `completion` then shows, or it is being killed. `hints` may be NULL.
 */
bool thread_stop_release(struct thread_stop *trace, const struct process_hints *hints);
/* Whether the thread is still in the call in which it was stopped, with the same stack. */
bool thread_stop_is_finishing_call(const struct thread_stop *trace);
/* Whether the tracer must not exit before the polling of this thread is over, however long that takes. */
bool thread_stop_needs_tracer(const struct thread_stop *trace);

/* Takes a waiting SIGCHLD, so that the next can be told from it. Poll every open request afterwards. */
void thread_stop_acknowledge(void);
