/* The lines that close a recording. */
#pragma once

#include "capture/options.h"
#include "profile/profile.h"

/* The whole of a run, of which a profile holds only the part since the last rotation. */
struct summary_run {
    int64_t duration;
    uint64_t earlier_samples;
};

void summary_print_hottest(const struct profile *profile);
void summary_print_quality(const struct profile *profile, const struct capture_options *options,
                           const struct capture_counts *counts, struct summary_run run);
