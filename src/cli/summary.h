/* The lines that close a recording. */
#pragma once

#include "capture/options.h"
#include "profile/profile.h"

void summary_print_hottest(const struct profile *profile);
void summary_print_quality(const struct profile *profile, const struct capture_options *options,
                           const struct capture_counts *counts);
