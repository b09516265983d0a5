/* What a command that works through an agent asks for, and what it is told of each process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "platform/ids.h"
#include "pyprof/runtime.h"

/* A process with an agent in it. After an exec, the same id can arrive again as another. */
struct agent_process {
    process_id pid, parent; /* as pyprof sees them; the parent is the nearest guest above it, or 0 */
    const char *command;
    struct runtime runtime;
    uint64_t interpreter_code; /* an address in the executable mapping that holds the interpreter */
    void *body;                /* writable, of the plan's size, and not to be trusted */
    int64_t arrived_at;        /* on the monotonic clock */
    bool ended;                /* in gone(): it exited, died or called exec, rather than being left to run on */
    bool restarted;            /* in gone(): a launched one has started its interpreter anew */
    void *data;                /* the command's own */
};

struct agent_plan {
    const char *agent; /* "calls" stands for the companion file pyprof-calls.so */
    size_t body_size;
    const void *settings; /* copied to each header; at most AGENT_SETTINGS_SIZE bytes */
    size_t settings_size;
    bool needs_gil; /* to start and to stop */

    void *context;
    /* Before the agent starts, while the process is alive. A launched or forked one waits for this: be quick. */
    void (*arrived)(void *context, struct agent_process *agent);
    /* Every 20 ms or so; may be NULL. Returns whether it has more to do at once. */
    bool (*tick)(void *context, struct agent_process *agent);
    /* Once for each that arrived, and the last look at its body. A hook that was under way may still be writing. */
    void (*gone)(void *context, struct agent_process *agent);
};
