/* Loading an agent into a running process. docs/agent.md tells the whole story. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "util/error.h"

struct entry_request {
    pid_t pid;
    uint64_t interpreter_code;
    const char *library;
    size_t body_size;
    int64_t patience; /* for a safe moment, in nanoseconds */
    bool ignores_seccomp;
};

struct entry {
    int region_fd;
    int memory;
    uint64_t entrance;
};

/* On success the agent is loaded, and waits for a few seconds for entry_end(). */
bool entry_begin(struct entry *entry, const struct entry_request *request, struct error *error);
/* With `header_is_ready` the agent starts. Otherwise it gives up. */
void entry_end(struct entry *entry, bool header_is_ready);
