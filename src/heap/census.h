/* pyprof's side of the heap agent: it follows the body of each process, and makes one profile of them all. */
#pragma once

#include "heap/weights.h"
#include "visit/plan.h"

struct heap_census {
    struct heap_settings settings;
    size_t body_size;

    struct weaver weaver;
    struct module_set *modules;
    struct map processes; /* the id of each pid, plus one */
    int64_t origin;       /* when the first arrived */
    uint64_t missed, unplaced, foreign;
    bool damaged;
};

/* Set the settings before. `stack_bytes` is how much of each body may hold stacks. */
void heap_census_init(struct heap_census *census, struct profile *profile, enum native_mode mode, size_t stack_bytes);
void heap_census_deinit(struct heap_census *census);

struct visit_plan heap_census_plan(struct heap_census *census);
/* Once all processes are gone: notes in the profile what was lost. */
void heap_census_finish(struct heap_census *census);
