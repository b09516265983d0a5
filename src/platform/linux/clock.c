#include "platform/clock.h"

bool clock_read(clockid_t clock, int64_t *time)
{
    struct timespec value;
    if (clock_gettime(clock, &value) != 0) return false;
    *time = value.tv_sec * SECOND + value.tv_nsec;
    return true;
}

int64_t clock_now(void)
{
    int64_t now = 0;
    clock_read(CLOCK_MONOTONIC, &now);
    return now;
}

struct timespec clock_timespec(int64_t duration)
{
    if (duration < 0) duration = 0;
    return (struct timespec){.tv_sec = duration / SECOND, .tv_nsec = duration % SECOND};
}

int64_t clock_date(int64_t moment)
{
    int64_t date = 0;
    clock_read(CLOCK_REALTIME, &date);
    return date - (clock_now() - moment);
}
