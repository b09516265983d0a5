/* Time, in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* The monotonic clock. */
int64_t clock_now(void);
/* A negative duration counts as zero. */
struct timespec clock_timespec(int64_t duration);

/* The CPU time of all threads that a process has or had. A running thread's part lags by up to a scheduler tick. */
bool clock_process_cpu(pid_t pid, int64_t *time);
