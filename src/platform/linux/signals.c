#include "platform/linux/signals.h"

#include "platform/clock.h"

sigset_t signals_only(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

bool signals_take(int signal, int64_t timeout)
{
    sigset_t set = signals_only(signal);
    struct timespec limit = clock_timespec(timeout);
    return sigtimedwait(&set, NULL, &limit) == signal;
}
