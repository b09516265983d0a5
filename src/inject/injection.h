/* Starting the bootstrap in a running process, from a thread that is borrowed at a safe point. */
#pragma once

#include <stddef.h>

#include "pyprof/linux/agent.h"
#include "util/error.h"

struct injection_request {
    pid_t pid;
    uint64_t interpreter_code;
    const char *library;
    size_t body_size;
    int64_t timeout; /* for a safe moment, in nanoseconds */
    bool follows_forks, ignores_seccomp;
};

/*
 * Returns the address of the entrance, or 0. It gives up the search when `cancel_fd` becomes readable. Call it in a
 * process of its own, with SIGCHLD blocked, that exits soon after: that withdraws a stop which never came.
 */
uint64_t injection_run(const struct injection_request *request, int memory, int cancel_fd, struct error *error);

/* Reads how far the agent has loaded. `memory` is the process's /proc/PID/mem. STAGE_FAILED if the read fails. */
static inline enum agent_stage injection_read_stage(int memory, uint64_t handshake)
{
    uint32_t stage;
    off_t place = (off_t)(handshake + offsetof(struct agent_handshake, stage));
    return pread(memory, &stage, sizeof stage, place) == sizeof stage ? stage : STAGE_FAILED;
}
