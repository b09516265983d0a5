/*
 * Makes a stopped thread of another process run system calls and functions.
 *
 * First a signal frame with the thread's whole state is written to its stack, and every call ends by returning through
 * that frame. So if the tracer dies at any moment, the thread finishes the call and restores itself. Otherwise the
 * tracer restores it, which also preserves the rest of an interrupted timeout.
 */
#pragma once

#include "platform/linux/context.h"
#include "platform/thread_stop.h"

struct remote_call {
    struct thread_stop *stop;
    const struct context *context;
    struct gadgets gadgets;
    uint64_t frame, signal_mask;
    enum {
        REMOTE_CALL_UNTOUCHED,
        REMOTE_CALL_BETWEEN_CALLS,
        REMOTE_CALL_LOST, /* a signal came during a call, so the thread restores itself; or it has ended */
    } phase;
};

/* Waits until `deadline` for a traced thread to stop. */
enum thread_stop_event remote_call_await_stop(struct thread_stop *stop, int64_t deadline);

/* `memory` is the process's /proc/PID/mem. On failure nothing has changed. */
bool remote_call_begin(struct remote_call *remote, struct thread_stop *stop, const struct context *context, int memory,
                       struct gadgets gadgets);
/* Returns the call's result, or minus an error number. */
long remote_call_syscall(struct remote_call *remote, long number, const uint64_t arguments[6]);
/* The function must return SYS_getpid. */
bool remote_call_function(struct remote_call *remote, uint64_t function, uint64_t argument);
/* Leaves the thread ready for thread_stop_release(). */
void remote_call_end(struct remote_call *remote);
