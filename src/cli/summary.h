/* The lines that close a recording. */
#pragma once

#include "capture/sampler.h"
#include "profile/recap.h"

void summary_print_ends(const struct sampler_status *status, const struct capture_options *options);
void summary_print_hottest(const struct profile *profile, const struct recap *recap);
void summary_print_quality(const struct recap *recap, const struct capture_options *options,
                           const struct capture_counts *counts, int64_t duration);
