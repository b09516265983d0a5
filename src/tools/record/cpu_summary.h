/* The summary's lines on CPU time: how much of the kernel's count the samples explain, and the causes of any gap. */
#pragma once

#include "profile/run_summary.h"
#include "sampler/options.h"

void cpu_summary_print(const struct run_summary *summary, const struct capture_options *options,
                       const struct capture_counts *counts, int64_t duration);
