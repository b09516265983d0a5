/* What pyprof knows of the system calls in which a thread can wait. */
#pragma once

#include <stdbool.h>

#include "platform/thread.h"
#include "pyprof/records.h"

/* NULL for a call that is not known. */
const char *syscall_name(long number);

/* Never WAIT_GIL: that is a WAIT_LOCK on a certain address, which is the call's first argument. */
struct wait_reason syscall_wait_reason(const struct thread_block *block);

/* The kernel's own results for a call that it is going to start again. Only a tracer sees them. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOHAND = 514,
    ERESTART_RESTARTBLOCK = 516
};
bool syscall_result_restarts(long result);

/* Whether it is safe to start the call again once it has failed with EINTR. */
bool syscall_may_restart(long number);
/* Whether an interruption may undo the call's work, so that frequent stops could keep it from ever ending. */
bool syscall_starts_over(long number);
