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

/* The samples and times of one of the profile's entries. */
struct usage {
    uint32_t thread, stack;
    const struct frame *wait; /* the leaf, if it stands for waiting; valid until the profile grows */
    bool task;                /* a suspended task's stack, which takes none of its thread's time */
    struct tallied samples, wall, gil;
};

/* A copy of the profile's entries at one time. */
struct reading {
    uint64_t time;
    VEC(struct profile_entry) entries;
};

struct tally {
    const struct profile *profile;
    struct reading first, previous, latest;
    uint64_t period; /* the length of the last period, which counts as 100%; never 0 */
};

void tally_init(struct tally *tally, const struct profile *profile);
void tally_deinit(struct tally *tally);

/* Ends a period at `time` since sampling began. */
void tally_advance(struct tally *tally, uint64_t time);
/* Starts the sums again from the end of the last period. */
void tally_reset(struct tally *tally);
/* Widens the last period to all the time since the start or the last reset. */
void tally_widen(struct tally *tally);

/*
 * Merges these threads into one per process, named "ended threads" and with the tid 0, both in the tally and in its
 * profile. Their ids can then be reused.
 */
void tally_pool(struct tally *tally, struct profile *profile, const uint32_t *threads, size_t count);

size_t tally_count(const struct tally *tally);
struct usage tally_usage(const struct tally *tally, size_t entry);
bool tally_in_scope(const struct tally *tally, uint32_t thread, struct scope scope);
double tally_percent(const struct tally *tally, uint64_t recent);

/* The profile with only what is counted. It borrows everything but `entries`, which the caller frees. */
struct profile tally_excerpt(const struct tally *tally, struct scope scope, enum counting counting);

struct tallied usage_counted(const struct usage *usage, enum counting counting);
void tallied_add(struct tallied *sum, struct tallied more);
