/* The summary that `record` prints on stderr when sampling is over. */
#pragma once

#include "profile/run_summary.h"
#include "sampler/sampler.h"

void summary_print_ends(const struct sampler_status *status, const struct capture_options *options);
void summary_print_hottest(const struct profile *profile, const struct run_summary *summary);
void summary_print_quality(const struct run_summary *summary, const struct capture_options *options,
                           const struct capture_counts *counts, int64_t duration);
