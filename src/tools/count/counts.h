/* The host's side of `count`: from the tool's nodes and costs to a profile. */
#pragma once

#include "tools/valgrind_host/program.h"

#define COUNTS_WEIGHTS \
    (WEIGHT_BIT(WEIGHT_INSTRUCTIONS) | WEIGHT_BIT(WEIGHT_READS) | WEIGHT_BIT(WEIGHT_WRITES) | WEIGHT_BIT(WEIGHT_CALLS))

struct counts {
    struct receiver receiver;
    struct names *names;
    struct profile *profile;
    bool separate_threads;

    uint64_t left_out[PHASE_COUNT]; /* instructions of the programs that were measured at all */
    uint64_t elsewhere;             /* and of the others */
    uint64_t on_other_threads;      /* measured, but for each program's first thread */
    uint64_t compiling;             /* measured, in the compilation of imported modules */
    bool is_truncated;

    struct map processes; /* ids in the profile, plus one, by pid */
};

void counts_init(struct counts *counts, struct names *names, struct profile *profile);
void counts_deinit(struct counts *counts);
