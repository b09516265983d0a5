/* pyprof's side of the heap agent: it follows the body of each process, and makes one profile of them all. */
#pragma once

#include "heap/resident.h"
#include "visit/plan.h"

struct heap_census {
    struct heap_settings settings;
    bool attached;
    size_t body_size;

    struct weaver weaver;
    struct module_set *modules;
    struct map processes; /* the id of each pid, plus one */
    int64_t origin;       /* when the first arrived */
    struct heap_pools pools;
    struct heap_sums sums;
    struct resident_memory memory;
    uint64_t missed, foreign;
    bool damaged, unmeasured, has_subinterpreters;
    bool limited; /* some process that was attached to has an RLIMIT_AS */
};

/* Set the settings and `attached` before. `stack_bytes` is how much of each body may hold stacks. */
void heap_census_init(struct heap_census *census, struct profile *profile, enum native_mode mode, size_t stack_bytes);
void heap_census_deinit(struct heap_census *census);

struct visit_plan heap_census_plan(struct heap_census *census);
/* Once all processes are gone, these add notes to the profile: on how to read its figures, and on what was lost. */
void heap_census_explain(struct heap_census *census);
void heap_census_finish(struct heap_census *census);
