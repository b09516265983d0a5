/* pyprof's side of the heap agent: it reads what the agent records in each process, and makes one profile of them all.
 */
#pragma once

#include "inject/plan.h"
#include "tools/heap/resident.h"

struct heap_collector {
    struct heap_settings settings;
    bool attached;
    size_t body_size;

    struct stack_builder builder;
    struct module_set *modules;
    struct map processes; /* the id of each pid, plus one */
    int64_t origin;       /* when the first process was added */
    struct heap_pools pools;
    struct heap_sums sums;
    struct resident_memory memory;
    uint64_t missed, foreign;
    bool damaged, unmeasured, has_subinterpreters;
    bool limited; /* some process that was attached to has an RLIMIT_AS */
};

/* Set the settings and `attached` before. `stack_bytes` is how much of each process's shared memory may hold stacks. */
struct agent_plan heap_collector_init(struct heap_collector *collector, struct profile *profile, enum native_mode mode,
                                      size_t stack_bytes);
void heap_collector_deinit(struct heap_collector *collector);

/* Once all processes are gone, these add notes to the profile: on how to read its figures, and on what was lost. */
void heap_collector_explain(struct heap_collector *collector);
void heap_collector_finish(struct heap_collector *collector);
