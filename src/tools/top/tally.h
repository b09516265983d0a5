/*
 * The weights of a growing profile as they stood at the last refresh, so that the numbers hold still in between.
 *
 * The profile samples wall time: it has the waiting threads too, whatever the table counts. Times are in nanoseconds.
 */
#pragma once

#include "profile/profile.h"

struct tallied {
    uint64_t recent; /* in the last period */
    uint64_t sum;    /* since the start or the last reset */
};

/* Which stacks the table counts. Those of suspended tasks always count. */
enum counting {
    COUNT_ON_CPU,
    COUNT_ALL,
    COUNT_GIL,
};

struct scope {
    enum {
        SCOPE_ALL,
        SCOPE_PROCESS,
        SCOPE_THREAD
    } kind;
    uint32_t id;
};

/* What one of the profile's entries comes to. */
struct usage {
    uint32_t thread, stack;
    const struct frame *wait; /* the leaf, if it stands for waiting; valid until the profile grows */
    bool task;                /* a suspended task's stack, which takes none of its thread's time */
    struct tallied samples, wall, gil;
};

struct reading {
    uint64_t time;
    VEC(struct profile_entry) entries;
};

struct tally {
    const struct profile *profile;
    struct reading first, previous, latest;
    uint64_t period; /* what a thread that is busy throughout has as its recent time; never 0 */
};

void tally_init(struct tally *tally, const struct profile *profile);
void tally_deinit(struct tally *tally);

/* Ends a period at `time` since sampling began. */
void tally_advance(struct tally *tally, uint64_t time);
/* Forgets all up to the end of the last period. */
void tally_reset(struct tally *tally);
/* Makes all since the start or the last reset one period. */
void tally_widen(struct tally *tally);

/*
 * Gives the time of these threads to one with the tid 0 in each one's process, both in the tally and in its profile,
 * which then have no use for their ids.
 */
void tally_pool(struct tally *tally, struct profile *profile, const uint32_t *threads, size_t count);

size_t tally_count(const struct tally *tally);
struct usage tally_usage(const struct tally *tally, size_t entry);
bool tally_in_scope(const struct tally *tally, uint32_t thread, struct scope scope);
double tally_percent(const struct tally *tally, uint64_t recent);

/* The profile with only what is counted. It borrows all but `entries`, which the caller frees. */
struct profile tally_excerpt(const struct tally *tally, struct scope scope, enum counting counting);

struct tallied usage_counted(const struct usage *usage, enum counting counting);
void tallied_add(struct tallied *sum, struct tallied more);
