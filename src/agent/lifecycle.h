/* Which region the agent works for, and starting and stopping it as pyprof comes and goes. */
#pragma once

#include "agent/agent.h"

/* Maps the region behind `fd`, or returns NULL. */
struct agent_header *lifecycle_map(int fd);
/* Tells pyprof why the agent does not start, and unmaps the region. */
void lifecycle_refuse(struct agent_header *region, const char *message);
/* A second mapping of the header alone, at `place` unless that is NULL. On failure it refuses, and returns NULL. */
struct agent_header *lifecycle_map_header(struct agent_header *region, void *place);

static inline bool lifecycle_is_wanted(const struct agent_header *region)
{
    return region->liveness & FUTEX_TID_MASK;
}

/* Takes over a region for the next lifecycle_update(); or fails it, if another pyprof is still here. */
bool lifecycle_set_pending(struct agent_header *region);
bool lifecycle_needs_gil(void);
/*
 * Stops the agent if its pyprof has left, and starts it for an offered region. It never waits, as the caller may hold
 * the GIL: false means that another thread is at it, so try again.
 */
bool lifecycle_update(bool holds_gil);

/* Counts the threads that will call lifecycle_update() when pyprof leaves. */
void lifecycle_count_control_threads(int change);
/* Whether an agent has started, and none of those threads is there to stop it. */
bool lifecycle_lacks_control_thread(void);
