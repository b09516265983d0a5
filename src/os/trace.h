/*
 * Stopping one thread for a moment, without harm.
 *
 * A thread is seized for one stop only: a tracee's signals, ignored ones too, pass through its tracer. It stays traced
 * longer only if the stop has disturbed a system call: see completion.h. Stops are looked at and never consumed, so the
 * kernel still delivers a signal if the tracer dies holding it. The caller keeps SIGCHLD blocked; it announces each
 * event.
 */
#pragma once

#include "os/cpu.h"
#include "util/error.h"

struct completion;
struct process_hints;

enum trace_stop {
    STOP_REQUESTED,
    STOP_SIGNAL,      /* the thread is about to receive one */
    STOP_JOB_CONTROL, /* its process is being stopped */
    STOP_SYSCALL,     /* it is entering or leaving one, under PTRACE_SYSCALL */
};

struct trace {
    pid_t pid, tid;
    bool own_child; /* the process's exit status is someone else's to collect */
    enum trace_stop stop;
    int signal; /* with STOP_SIGNAL, and else 0 */
    struct cpu_state state;
    struct completion *completion; /* while the thread is finishing a system call */
};

enum trace_event {
    TRACE_PENDING, /* it has not reached user mode or a CPU yet, or it is finishing a system call */
    TRACE_STOPPED, /* `state` is filled in; call trace_release() soon */
    TRACE_GONE,    /* it ended or was let go, and nothing is left to do */
};

enum trace_request {
    TRACE_REQUESTED,
    TRACE_MISSED, /* it ended, or this is a bad moment */
    TRACE_DENIED, /* no permission, or it has another tracer */
};

/* Checks that on this kernel a stop can be kept from changing a system call's result. */
bool trace_check_kernel(struct error *error);
/* The same for what pyprof may see of this process. */
bool trace_check_process(pid_t pid, struct error *error);

/* Asks the thread to stop. `others_pending`: an earlier request, for any thread, is still open. */
enum trace_request trace_interrupt(const struct trace *trace, bool others_pending);
/* Never blocks. With `overdue` it also notices, at some cost, a thread that an exec replaced. */
enum trace_event trace_poll(struct trace *trace, bool overdue);
/* If the stop has failed a system call with EINTR, has the kernel start it again, and returns true. */
bool trace_mend_wait(struct trace *trace);
/*
 * Lets a stopped thread go on as if nothing had happened. If false, go on polling: it is finishing a system call, as
 * `completion` then shows, or it is being killed. `hints` may be NULL.
 */
bool trace_release(struct trace *trace, const struct process_hints *hints);
/* Whether the thread is still in the call in which it was stopped, with the same stack. */
bool trace_is_finishing_call(const struct trace *trace);
/* Whether the tracer must not exit before the polling of this thread is over, however long that takes. */
bool trace_needs_tracer(const struct trace *trace);

/* Takes a waiting SIGCHLD, so that the next can be told from it. Poll every open request afterwards. */
void trace_acknowledge(void);
