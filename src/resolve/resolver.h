/* Turning the sampler's records (include/pyprof/records.h) into a profile. */
#pragma once

#include "resolve/pauses.h"
#include "resolve/sources.h"
#include "resolve/stack_builder.h"

enum {
    RESOLVER_LISTED_PYTHONS = 8
};

struct resolver {
    struct profile *profile;
    bool separate_threads;
    bool pauses_together; /* pausing the first process pauses all */
    bool copies_source;   /* set it before the first record */
    int64_t origin;       /* the time at which the profile begins */
    uint32_t version;     /* of the first interpreter seen, or 0 */
    bool free_threaded;
    process_id pythons[RESOLVER_LISTED_PYTHONS]; /* the first few processes with an interpreter */
    size_t python_count;

    struct pauses pauses;
    struct sources sources;
    struct stack_builder builder;
    struct module_set *modules;
    struct maps incoming;
    struct live_process *first;                 /* [unsampled] goes to it, so it is kept when it ends */
    struct map processes;                       /* those that have not ended, by pid */
    VEC(uint32_t) ended_threads, spare_threads; /* the profile's ids, oldest first */
};

/* Without `separate_threads`, each process has one thread in the profile, so many threads do not make it larger. */
void resolver_init(struct resolver *resolver, struct profile *profile, enum native_mode mode, bool separate_threads);
void resolver_deinit(struct resolver *resolver);

void resolver_take(struct resolver *resolver, const struct record *record);

/* Drops the profile's samples, and all stacks but each thread's latest. Those get new ids. */
void resolver_drop_stacks(struct resolver *resolver);
/* Gives the ids of the first `count` of `ended_threads` to new threads. Nothing may refer to those ids any more. */
void resolver_recycle_threads(struct resolver *resolver, size_t count);
