/* The one lock over all of the agent's tables. Its holder never waits for anything else. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

extern _Atomic int lock_word __attribute__((visibility("hidden")));

static inline bool lock_is_taken(void)
{
    return atomic_load_explicit(&lock_word, memory_order_relaxed);
}

/*
 * Fails if this thread already holds the lock, as in a signal handler. It also fails if the holder has not released it
 * for seconds, which happens when a signal handler suspends that thread or jumps out of it.
 */
bool lock_take(void);
void lock_release(void);
/* In the child of a fork, where the holder may not exist. */
void lock_reset(void);
