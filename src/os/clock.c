#include "os/clock.h"

static bool read_clock(clockid_t clock, int64_t *time)
{
    struct timespec value;
    if (clock_gettime(clock, &value) != 0) return false;
    *time = value.tv_sec * SECOND + value.tv_nsec;
    return true;
}

int64_t clock_now(void)
{
    int64_t now = 0;
    read_clock(CLOCK_MONOTONIC, &now);
    return now;
}

struct timespec clock_timespec(int64_t duration)
{
    if (duration < 0) duration = 0;
    return (struct timespec){.tv_sec = duration / SECOND, .tv_nsec = duration % SECOND};
}

bool clock_process_cpu(pid_t pid, int64_t *time)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 && read_clock(clock, time);
}
