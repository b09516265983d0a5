/*
 * Adding profiles into one, sample by sample, through a filter. Add the parts in order of their start; samples keep
 * their times. A process that continues in a later part, as after a rotation, stays one process.
 */
#pragma once

#include "profile/filter.h"
#include "util/error.h"

struct joined_stack;

/* Set `into`, a new profile, and `filter`, and leave the rest zero. */
struct join {
    struct profile *into;
    const struct filter *filter;
    uint64_t sample_factor; /* if set, the samples of the current part are multiplied by it */
    size_t part_count;
    uint64_t samples_seen, samples_timed;
    bool overflowed; /* a total passed PROFILE_LARGEST_AMOUNT, and samples were left out */

    int64_t origin;
    bool lacks_stated_totals;
    uint64_t totals[WEIGHT_COUNT];
    struct map process_index, thread_index;
    struct map part_threads; /* the keys of thread_index that the current part has used */
    VEC(uint64_t) process_ends, thread_times;

    /* Of the current part, by its ids: */
    const struct profile *part;
    uint64_t offset;
    uint32_t *processes, *threads, *frames;
    struct joined_stack *stacks;
    VEC(uint32_t) path;
};

void join_deinit(struct join *join);

/* Fails if the part is another kind of measurement. The caller puts the part's name before the message. */
bool join_begin(struct join *join, const struct profile *part, struct error *error);
/* Adds a batch of the part's samples, and overwrites the batch. `context` is the join. */
void join_add(void *context, struct timed_sample *samples, size_t count);
void join_end(struct join *join);
