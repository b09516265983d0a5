/* Time, in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* The monotonic clock. */
int64_t clock_now(void);
/* A moment of that clock, in nanoseconds since 1970. */
int64_t clock_date(int64_t moment);
/* A negative duration counts as zero. */
struct timespec clock_timespec(int64_t duration);

bool clock_read(clockid_t clock, int64_t *time);
