/* What the summary of a run needs of its samples. It is small, so it is kept across rotations and dropped stacks. */
#pragma once

#include "profile/profile.h"

/* Frames, by id. Those of one function count as the same. */
struct hot_spot {
    uint32_t leaf;   /* the innermost that is not a failure marker, if there is one */
    uint32_t python; /* the innermost Python frame, or else the leaf again */
    uint64_t samples;
};

/* All zeros is empty. */
struct run_summary {
    uint64_t samples, marked, unsampled; /* the last two are parts of the first */
    uint64_t cpu;                        /* without the unsampled */
    uint64_t split[TIME_KIND_COUNT];
    VEC(struct hot_spot) spots;
    struct map numbers;
};

void run_summary_deinit(struct run_summary *summary);

/* The profile must be the same one each time. */
void run_summary_add_entries(struct run_summary *summary, const struct profile *profile);
/* Also adds the profile's time split. That covers a whole output file, so call this once for each file. */
void run_summary_add_all(struct run_summary *summary, const struct profile *profile);
