/* Finds the site of an allocation: the record for its native and Python stack together. */
#pragma once

#include "agent/heap/native.h"
#include "pyprof/linux/heap.h"

/* Call before and after anything that may unload code. */
void sites_unloading(bool begins);
/* In the child of a fork. */
void sites_reset_after_fork(void);

/* The rest need the lock. This one starts over in an empty body, and fails without memory. */
bool sites_open(const struct heap_settings *settings);

/* Call before asking for a module. sites_unwind() does so itself. */
void sites_forget_unloaded(void);
struct backtrace sites_unwind(const struct caller *caller);
/* Returns the site of the stack that was unwound last, or the overflow site if there is no room for it. */
uint32_t sites_find(const struct backtrace *natives, uint32_t flags);
