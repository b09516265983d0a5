/* Starting the bootstrap in a running process, from a thread that is borrowed at a safe point. */
#pragma once

#include <stddef.h>

#include "pyprof/linux/agent.h"
#include "util/error.h"

struct entry_request {
    pid_t pid;
    uint64_t interpreter_code;
    const char *library;
    size_t body_size;
    int64_t patience; /* for a safe moment, in nanoseconds */
    bool follows_forks, ignores_seccomp;
};

/*
 * Returns the address of the entrance, or 0. It gives up the search when `abandoned` becomes readable. Call it in a
 * process of its own, with SIGCHLD blocked, that exits soon after: that withdraws a stop which never came.
 */
uint64_t injection_run(const struct entry_request *request, int memory, int abandoned, struct error *error);

/* Reads how far the agent has loaded. `memory` is the process's /proc/PID/mem. STAGE_FAILED if the read fails. */
static inline enum agent_stage entry_stage(int memory, uint64_t entrance)
{
    uint32_t stage;
    off_t place = (off_t)(entrance + offsetof(struct agent_entrance, stage));
    return pread(memory, &stage, sizeof stage, place) == sizeof stage ? stage : STAGE_FAILED;
}
