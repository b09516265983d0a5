/* The closing lines on CPU time: the kernel's figures, how much of them the samples explain, and why not all. */
#pragma once

#include "profile/run_summary.h"
#include "sampler/options.h"

void cpu_summary_print(const struct run_summary *summary, const struct capture_options *options,
                       const struct capture_counts *counts, int64_t duration);
