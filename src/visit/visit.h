/* The processes that have an agent in them, from their arrival until they end or are left. */
#pragma once

#include "util/vec.h"
#include "visit/door.h"
#include "visit/interpreter.h"
#include "visit/plan.h"
#include "visit/region.h"

struct visit_options {
    const struct visit_plan *plan;
    bool subprocesses, ignores_seccomp;
    /* For the user: that a process is being measured, why it is not, and what else there is to say of it. */
    void (*welcome)(const struct guest *guest);
    void (*complain)(pid_t pid, const char *cause);
    void (*remark)(pid_t pid, const char *text);
    /* Of each process while it lives: when it arrives, and at every tick. */
    void (*watch)(void *context, pid_t pid, bool is_new);
    void *context;
};

struct visit {
    struct visit_options options;
    char *library;
    struct door door;
    struct presences presences;
    VEC(struct stay *) stays;
    uint32_t arrivals;
    uint32_t failures, refusals; /* of the arrivals; of processes that never arrived */
    uint64_t unfollowed;         /* forks */
    uint64_t left_out;           /* programs that started without the agent */
    char first_left_out[DOOR_NAME_SIZE];
};

/* `visit` must not move. */
bool visit_init(struct visit *visit, struct visit_options options, struct error *error);
/* Tells each agent to leave, waits a moment for it, and then for the last time tells the plan of each guest. */
void visit_deinit(struct visit *visit);

bool visit_has(const struct visit *visit, pid_t pid);
/* Puts the agent into a running process. `patience` nanoseconds go to a safe moment, and as many to the GIL. */
bool visit_enter(struct visit *visit, pid_t pid, const struct interpreter *interpreter, int64_t patience,
                 struct error *error);

/* Call when door.events is readable. */
void visit_answer_door(struct visit *visit);
/* Sees which guests are gone, and lets the plan work on the others. Returns whether that has more to do at once. */
bool visit_tick(struct visit *visit);
/* For a fork of pyprof: tells the plan that each guest is gone, and leaves the agents at work. */
void visit_finish_in_fork(struct visit *visit);
