/* How one weight is spread over the ranks of an MPI job. Processes without a rank are left out. */
#pragma once

#include "profile/functions.h"

struct rank_cost {
    int32_t rank;
    uint64_t total, in_mpi;
};

/* Of a function's total. A rank that never ran it counts as 0. */
struct function_spread {
    uint64_t minimum, mean, maximum;
    int32_t maximum_rank; /* the lowest, if several have it */
};

struct rank_spread {
    VEC(struct rank_cost) ranks;       /* in rising order; empty if no thread has a rank */
    struct function_spread *functions; /* by row of the table */
};

/* Takes time in proportion to the sum of each rank's stacks. */
void rank_spread_init(struct rank_spread *spread, const struct profile *profile, const struct function_table *table,
                      enum weight weight);
void rank_spread_deinit(struct rank_spread *spread);

/* Whether the frame is a function of the MPI standard, or of the library or of mpi4py's extension that implement it. */
bool rank_spread_is_mpi(const struct frame *frame);
