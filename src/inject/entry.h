/* Loading an agent into a running process. docs/agent.md tells the whole story. */
#pragma once

#include <sys/types.h>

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

struct entry {
    int region_fd;
    int memory;
    uint64_t entrance;
};

/* On success the agent is loaded, and waits for a few seconds for entry_confirm(). */
bool entry_begin(struct entry *entry, const struct entry_request *request, struct error *error);
/* Tells it that the header is filled in. Without this it gives up. */
void entry_confirm(const struct entry *entry);
void entry_end(struct entry *entry);

/* Through the process's /proc/PID/mem. STAGE_FAILED if it cannot be read. */
enum agent_stage entry_stage(int memory, uint64_t entrance);
