/* The processes that have an agent in them, from their arrival until they end or are left. */
#pragma once

#include "inject/agent_socket.h"
#include "inject/interpreter.h"
#include "inject/plan.h"
#include "inject/region.h"
#include "util/vec.h"

struct injector_options {
    const struct agent_plan *plan;
    bool subprocesses, ignores_seccomp;
    /* For the user: that a process is being measured, why it is not, and what else there is to say of it. */
    void (*welcome)(const struct agent_process *agent);
    void (*complain)(pid_t pid, const char *cause);
    void (*remark)(pid_t pid, const char *text);
    /* Of each process while it lives: when it arrives, and at every tick. */
    void (*watch)(void *context, pid_t pid, bool is_new);
    void *context;
};

struct injector {
    struct injector_options options;
    char *library;
    struct agent_socket agent_socket;
    struct presences presences;
    VEC(struct stay *) stays;
    uint32_t arrivals;
    uint32_t failures, refusals; /* of the arrivals; of processes that never arrived */
    uint64_t unfollowed;         /* forks */
    uint64_t left_out;           /* programs that started without the agent */
    char first_left_out[AGENT_SOCKET_NAME_SIZE];
};

/* `visit` must not move. */
bool injector_init(struct injector *injector, struct injector_options options, struct error *error);
/* Tells each agent to leave, waits a moment for it, and then for the last time tells the plan of each guest. */
void injector_deinit(struct injector *injector);

bool injector_has(const struct injector *injector, pid_t pid);
/* Puts the agent into a running process. `patience` nanoseconds go to a safe moment, and as many to the GIL. */
bool injector_inject(struct injector *injector, pid_t pid, const struct interpreter *interpreter, int64_t patience,
                     struct error *error);

/* Call when door.events is readable. */
void injector_serve_socket(struct injector *injector);
/* Sees which guests are gone, and lets the plan work on the others. Returns whether that has more to do at once. */
bool injector_tick(struct injector *injector);
/* For a fork of pyprof: tells the plan that each guest is gone, and leaves the agents at work. */
void injector_finish_in_fork(struct injector *injector);
