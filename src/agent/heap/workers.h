/*
 * Infers which Python stack a library's worker threads allocate for. A Python thread is taken to be inside a library
 * with a hooked pool if its latest allocation was made there. If exactly one is, that library's threads work for it;
 * otherwise their stacks get no Python caller. All of it needs the lock.
 */
#pragma once

#include <stdint.h>

void workers_open(void);

/* For each allocation. `pools` is as from pools_on_stack(), and `node` is the thread's Python stack, or 0. */
void workers_note(int32_t tid, uint32_t pools, uint32_t node);
/* Returns the Python stack that a worker thread in these libraries works for, or 0. */
uint32_t workers_find_caller(uint32_t pools);
