/* pyprof's mapping of the memory that it shares with one agent, and the futex that shows that pyprof is alive. */
#pragma once

#include <linux/futex.h>
#include <stddef.h>

#include "pyprof/linux/agent.h"

/* Registers the list of futexes that the kernel clears when this thread dies. The list must not move. */
void region_futexes_init(struct robust_list_head *futexes);
void region_futexes_deinit(struct robust_list_head *futexes);

/* Maps a region, and takes its liveness futex. Returns NULL unless `fd` has the right size and cannot shrink. */
struct agent_header *region_map(int fd, size_t body_size, struct robust_list_head *futexes);
/* Releases the liveness futex, which tells the agent to stop. */
void region_detach(struct agent_header *region, struct robust_list_head *futexes);
/* Only after region_detach(). */
void region_unmap(struct agent_header *region, size_t body_size);
