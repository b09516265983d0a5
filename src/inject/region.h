/* pyprof's mapping of the memory that it shares with one agent, and its presence there. */
#pragma once

#include <linux/futex.h>
#include <stdbool.h>
#include <stddef.h>

#include "pyprof/linux/agent.h"

/* The futexes that the kernel clears when this thread dies. A thread has one such list, which must not move. */
void region_futexes_init(struct robust_list_head *futexes);
void region_futexes_deinit(struct robust_list_head *futexes);

/* Maps a region, and marks pyprof as present. NULL unless `fd` is of this size and cannot shrink. */
struct agent_header *region_map(int fd, size_t body_size, struct robust_list_head *futexes);
/* Tells the agent to leave. */
void region_detach(struct agent_header *region, struct robust_list_head *futexes);
/* Only after region_detach(). */
void region_unmap(struct agent_header *region, size_t body_size);
