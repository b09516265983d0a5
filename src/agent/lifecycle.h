/* Tracks the region that the agent writes to, and starts and stops the agent as pyprof attaches and detaches. */
#pragma once

#include "agent/agent.h"

/* Maps the region behind `fd`, at `place` unless that is NULL. Returns NULL on failure. */
struct agent_header *lifecycle_map(int fd, void *place);
/* Tells pyprof why the agent does not start, and unmaps the region. */
void lifecycle_refuse(struct agent_header *region, const char *message);
/* Maps the header again, at `place` unless that is NULL. On failure it calls lifecycle_refuse() and returns NULL. */
struct agent_header *lifecycle_map_header(struct agent_header *region, void *place);

static inline bool lifecycle_is_wanted(const struct agent_header *region)
{
    return region->liveness & FUTEX_TID_MASK;
}

/* Stores a region for the next lifecycle_update() to start on. Refuses it if another pyprof is still attached. */
bool lifecycle_set_pending(struct agent_header *region);
bool lifecycle_needs_gil(void);
/*
 * Stops the agent if its pyprof has detached, and starts it if a region is pending. It never waits, because the caller
 * may hold the GIL. It returns false if another thread is in it, or if it needs the GIL: try again.
 */
bool lifecycle_update(bool holds_gil);

/* Counts the control threads, which call lifecycle_update() when pyprof detaches. */
void lifecycle_count_control_threads(int change);
/* Whether the agent has started, and there is no control thread to stop it. */
bool lifecycle_lacks_control_thread(void);
