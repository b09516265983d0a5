/* From the caller of a hook to the site of its whole stack. */
#pragma once

#include "agent/heap/native.h"
#include "pyprof/linux/heap.h"

/* Call before and after anything that may unload code. */
void sites_unloading(bool begins);
/* In the child of a fork. */
void sites_reset_after_fork(void);

/* The rest need the lock. This one starts over, in an empty journal, and fails without memory. */
bool sites_open(const struct heap_settings *settings);

/* Call before asking for a module. sites_unwind() does so itself. */
void sites_forget_unloaded(void);
struct backtrace sites_unwind(const struct caller *caller);
/* For the stack that was unwound last. With a full journal, it is the site that stands for all others. */
uint32_t sites_find(const struct backtrace *natives, uint32_t flags);
