/* What a command that uses an agent (`calls`, `heap`) asks of the injector, and the callbacks that it gets. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "platform/ids.h"
#include "pyprof/runtime.h"

/* A process with an agent in it. After an exec, the same pid can be added again as a new process. */
struct agent_process {
    process_id pid, parent; /* in pyprof's PID namespace; `parent` is the nearest ancestor with an agent, or 0 */
    const char *command;
    struct runtime runtime;
    uint64_t interpreter_code; /* an address in the executable mapping that holds the interpreter */
    void *body;                /* shared with the agent, of the plan's size; the target may have corrupted it */
    int64_t added_at;          /* on the monotonic clock */
    bool ended;                /* in process_removed(): it exited, died or called exec */
    bool restarted;            /* in process_removed(): a launched program restarted its interpreter */
    void *data;                /* for the command's use */
};

struct agent_plan {
    const char *agent; /* "calls" stands for the companion file pyprof-calls.so */
    size_t body_size;
    const void *settings; /* copied to each header; at most AGENT_SETTINGS_SIZE bytes */
    size_t settings_size;
    bool needs_gil; /* whether the agent needs the GIL to start and to stop */

    void *context;
    /* Called before the agent starts. Be quick: a launched or forked process is waiting, and so is still alive. */
    void (*process_added)(void *context, struct agent_process *agent);
    /* Called about every 20 ms; may be NULL. Returns true if it has more work and should be called again at once. */
    bool (*tick)(void *context, struct agent_process *agent);
    /* Called once for each process, as the last chance to read its body. A running hook may still be writing there. */
    void (*process_removed)(void *context, struct agent_process *agent);
};
