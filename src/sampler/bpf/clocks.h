/* A perf event on each online CPU, which runs the BPF program there at a fixed period unless the CPU is idle. */
#pragma once

#include <stdint.h>

#include "util/error.h"

/* All zeros is no clocks. */
struct clocks {
    struct cpu_clock *by_cpu;
    int cpu_count, program;
    size_t notice_buffers;
    int64_t period, next_check;
};

/* Whether a clock can be opened. If not, errno says why. */
bool clocks_probe(void);
/* An upper bound on the kernel memory that the clocks take. */
uint64_t clocks_memory(void);

/* On failure they need clocks_deinit() all the same. */
bool clocks_start(struct clocks *clocks, int program, int64_t period, struct error *error);
void clocks_stop(const struct clocks *clocks);
void clocks_deinit(struct clocks *clocks);

/* Call it often. Every tenth of a second or so, it starts a clock on each CPU that has come online. */
void clocks_follow_cpus(struct clocks *clocks, int64_t now);
/* How often since the last call the kernel has paused a clock under kernel.perf_event_max_sample_rate. */
uint64_t clocks_take_throttles(const struct clocks *clocks);
