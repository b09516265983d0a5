/*
 * Running errands on a stopped thread of another process.
 *
 * Before anything changes, a signal frame with the thread's whole state is planted on its stack, and every errand ends
 * in a return through that frame. So whenever the tracer dies, the thread finishes the errand and restores itself.
 * Otherwise the tracer restores it, which also keeps what is left of a timeout.
 */
#pragma once

#include "os/context.h"
#include "os/trace.h"

struct borrow {
    struct trace *trace;
    const struct context *context;
    struct gadgets gadgets;
    uint64_t frame, signal_mask;
    enum {
        BORROW_UNTOUCHED,
        BORROW_BETWEEN_ERRANDS,
        BORROW_LOST, /* a signal came in an errand, or the thread ended: it finds its own way back */
    } phase;
};

/* Waits until `deadline` for a traced thread to stop. */
enum trace_event borrow_await_stop(struct trace *trace, int64_t deadline);

/* `memory` is the process's /proc/PID/mem. On failure nothing has changed. */
bool borrow_begin(struct borrow *borrow, struct trace *trace, const struct context *context, int memory,
                  struct gadgets gadgets);
/* Returns the call's result, or minus an error number. */
long borrow_syscall(struct borrow *borrow, long number, const uint64_t arguments[6]);
/* The function must return SYS_getpid. */
bool borrow_call(struct borrow *borrow, uint64_t function, uint64_t argument);
/* Leaves the thread ready for trace_release(). */
void borrow_end(struct borrow *borrow);
