/* Keeps the list of processes that have an agent, from the agent's start until the process ends or pyprof detaches. */
#pragma once

#include "inject/agent_socket.h"
#include "inject/interpreter.h"
#include "inject/plan.h"
#include "inject/region.h"
#include "util/vec.h"

struct injector_options {
    const struct agent_plan *plan;
    bool subprocesses, ignores_seccomp;
    /* Messages for the user: a process is being measured; it cannot be measured; anything else about it. */
    void (*report_start)(const struct agent_process *agent);
    void (*report_error)(pid_t pid, const char *cause);
    void (*report_note)(pid_t pid, const char *text);
    /* Called for each live process: once when it is added, and then at every tick. */
    void (*track_process)(void *context, pid_t pid, bool is_new);
    void *context;
};

struct injector {
    struct injector_options options;
    char *library;
    struct agent_socket agent_socket;
    struct robust_list_head futexes;
    VEC(struct injected *) agents;
    uint32_t agent_count;        /* of all processes that were ever added */
    uint32_t failures, refusals; /* agents that could not start; processes that could not be given one */
    uint64_t unfollowed;         /* forked children that could not reach pyprof */
    uint64_t left_out;           /* programs that started without the agent */
    char first_left_out[AGENT_SOCKET_NAME_SIZE];
};

/* `injector` must stay at its address until injector_deinit(). */
bool injector_init(struct injector *injector, struct injector_options options, struct error *error);
/* Tells each agent to stop, waits briefly for that, and calls the plan's process_removed() for each process. */
void injector_deinit(struct injector *injector);

bool injector_has(const struct injector *injector, pid_t pid);
/* Loads the agent into a running process. Waits up to `timeout` nanoseconds for a safe point, and again for the GIL. */
bool injector_inject(struct injector *injector, pid_t pid, const struct interpreter *interpreter, int64_t timeout,
                     struct error *error);

/* Answers the processes that are asking for a region. Call it when agent_socket.events is readable. */
void injector_serve_socket(struct injector *injector);
/* Removes the processes that have ended, and calls the plan's tick() for the rest. Returns true if any tick() did. */
bool injector_tick(struct injector *injector);
/* For a forked copy of pyprof that writes a snapshot: calls process_removed() for each process, but stops no agent. */
void injector_finish_in_fork(struct injector *injector);
