/* What pyprof knows of the system calls in which a thread can wait. */
#pragma once

#include <stdbool.h>

#include "os/task.h"
#include "pyprof/records.h"

/* NULL for a call that is not known. */
const char *syscall_name(long number);

/* Never WAIT_GIL: that is a WAIT_LOCK on a certain address, which is the call's first argument. */
struct wait_reason syscall_wait_reason(const struct task_block *block);

/* Whether a stop can fail the call with EINTR where no signal handler ran, and it is then safe to start it again. */
bool syscall_needs_restart(long number);
