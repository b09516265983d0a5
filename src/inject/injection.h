/* Stops a thread of a running process at a safe point, and makes it run the bootstrap code. */
#pragma once

#include <stddef.h>

#include "pyprof/linux/agent.h"
#include "util/error.h"

struct injection_request {
    pid_t pid;
    uint64_t interpreter_code;
    const char *library;
    size_t body_size;
    int64_t timeout; /* for finding a safe point, in nanoseconds */
    bool follows_forks, ignores_seccomp;
};

/*
 * Returns the address of the struct agent_handshake in the target, or 0. It gives up when `cancel_fd` becomes readable.
 * Call it with SIGCHLD blocked, in a process that exits soon after: only that cancels a stop that is still pending.
 */
uint64_t injection_run(const struct injection_request *request, int memory, int cancel_fd, struct error *error);

/* Reads how far the agent has loaded. `memory` is the process's /proc/PID/mem. STAGE_FAILED if the read fails. */
static inline enum agent_stage injection_read_stage(int memory, uint64_t handshake)
{
    uint32_t stage;
    off_t place = (off_t)(handshake + offsetof(struct agent_handshake, stage));
    return pread(memory, &stage, sizeof stage, place) == sizeof stage ? stage : STAGE_FAILED;
}
