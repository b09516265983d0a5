/*
 * Stopping one thread for a moment, without harm.
 *
 * A thread is seized for one stop only: a tracee's signals, ignored ones too, pass through its tracer. Stops are
 * looked at and never consumed, so the kernel still delivers a signal if the tracer dies holding it.
 * The caller keeps SIGCHLD blocked; it announces each event.
 */
#pragma once

#include "os/cpu.h"

struct trace {
    pid_t pid, tid;
    bool own_child; /* the process's exit status is someone else's to collect */
    int signal;     /* that the thread was about to receive when it stopped */
    struct cpu_state state;
};

enum trace_event {
    TRACE_PENDING, /* it has not reached user mode or a CPU yet */
    TRACE_STOPPED, /* `state` is filled in; call trace_release() soon */
    TRACE_GONE,    /* it ended, and nothing is left to do */
};

enum trace_request {
    TRACE_REQUESTED,
    TRACE_MISSED, /* it ended, or this is a bad moment */
    TRACE_DENIED, /* no permission, or it has another tracer */
};

/* Asks the thread to stop. `others_pending`: an earlier request, for any thread, is still open. */
enum trace_request trace_interrupt(const struct trace *trace, bool others_pending);
/* Never blocks. With `overdue` it also notices, at the cost of a system call, a thread that an exec replaced. */
enum trace_event trace_poll(struct trace *trace, bool overdue);
/* If the stop has failed a system call with EINTR, has the kernel start it again, and returns true. */
bool trace_mend_wait(const struct trace *trace);
/* Lets a stopped thread go on as if nothing had happened. If false, it is being killed: go on polling. */
bool trace_release(const struct trace *trace);

/* Takes a waiting SIGCHLD, so that the next can be told from it. Poll every open request afterwards. */
void trace_acknowledge(void);
