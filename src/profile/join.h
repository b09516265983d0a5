/*
 * Adding profiles into one, sample by sample, through a filter. They come in the order in which they began, and keep
 * their places in time. A process that goes on in a later profile, as after a rotation, stays one process.
 */
#pragma once

#include "profile/filter.h"
#include "util/error.h"

struct joined_stack;

/* Set `into`, a new profile, and `filter`, and leave the rest zero. */
struct join {
    struct profile *into;
    const struct filter *filter;
    uint64_t sample_factor; /* if set, the samples of the part at hand are multiplied by it */
    size_t part_count;
    uint64_t samples_seen, samples_timed;
    bool overflowed; /* a total passed PROFILE_LARGEST_AMOUNT, and samples were left out */

    int64_t origin;
    bool lacks_stated_totals;
    uint64_t totals[WEIGHT_COUNT];
    struct map process_index, thread_index;
    struct map part_threads; /* the keys of thread_index that the part at hand has used */
    VEC(uint64_t) process_ends, thread_times;

    /* Of the part at hand, by its ids: */
    const struct profile *part;
    uint64_t offset;
    uint32_t *processes, *threads, *frames;
    struct joined_stack *stacks;
    VEC(uint32_t) path;
};

void join_deinit(struct join *join);

/* Fails for a different kind of measurement, with a message that goes on from the part's name. */
bool join_begin(struct join *join, const struct profile *part, struct error *error);
/* Takes a few samples of the part, and spoils them. `context` is the join. */
void join_add(void *context, struct timed_sample *samples, size_t count);
void join_end(struct join *join);
