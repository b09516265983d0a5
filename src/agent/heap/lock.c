#include "agent/heap/lock.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "agent/heap/pages.h"

enum {
    FREE,
    TAKEN,
    CONTENDED,
    STUCK, /* a waiter has timed out, so no other thread waits */
};
enum {
    SPINS = 1000,
    TIMEOUT_SECONDS = 3 /* waited one at a time, so that a stop of the whole process uses up only one */
};

_Atomic int lock_word;
static THREAD_LOCAL volatile bool holding;

static bool change(int from, int to)
{
    return atomic_compare_exchange_strong(&lock_word, &from, to);
}

static struct timespec in_a_second(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    time.tv_sec++;
    return time;
}

static bool wait_for_holder(void)
{
    for (int spin = 0; spin < SPINS; spin++)
        if (atomic_load_explicit(&lock_word, memory_order_relaxed) == FREE && change(FREE, TAKEN)) return true;
    struct timespec deadline = in_a_second();
    for (int waited = 0; waited < TIMEOUT_SECONDS;) {
        if (change(FREE, CONTENDED)) return true;
        if (lock_word == STUCK) return false;
        change(TAKEN, CONTENDED);
        long result = syscall(SYS_futex, &lock_word, FUTEX_WAIT_BITSET_PRIVATE, CONTENDED, &deadline, NULL, ~0);
        if (result != 0 && errno == EINTR) continue;
        waited = result != 0 && errno == ETIMEDOUT ? waited + 1 : 0;
        deadline = in_a_second();
    }
    change(CONTENDED, STUCK);
    return false;
}

bool lock_take(void)
{
    if (holding) return false;
    holding = true;
    if (change(FREE, TAKEN) || wait_for_holder()) return true;
    holding = false;
    return false;
}

void lock_release(void)
{
    if (atomic_exchange(&lock_word, FREE) != TAKEN) syscall(SYS_futex, &lock_word, FUTEX_WAKE_PRIVATE, 1);
    holding = false;
}

void lock_reset(void)
{
    lock_word = FREE;
    holding = false;
}
