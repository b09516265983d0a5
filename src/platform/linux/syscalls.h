/* What pyprof knows of the system calls in which a thread can wait. */
#pragma once

#include <stdbool.h>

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
