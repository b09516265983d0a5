/* pyprof's mapping of the memory that it shares with one agent, and its presence there. */
#pragma once

#include <linux/futex.h>
#include <stdbool.h>
#include <stddef.h>

#include "pyprof/linux/agent.h"

/* The futexes that the kernel clears when this thread dies. A thread has one such list, which must not move. */
struct presences {
    struct robust_list_head head;
};

void presences_init(struct presences *presences);
void presences_deinit(struct presences *presences);

/* Maps a region, and marks pyprof as present. NULL unless `fd` is of this size and cannot shrink. */
struct agent_header *region_map(int fd, size_t body_size, struct presences *presences);
/* Tells the agent to leave. */
void region_withdraw(struct agent_header *region, struct presences *presences);
/* Only after region_withdraw(). */
void region_unmap(struct agent_header *region, size_t body_size);
