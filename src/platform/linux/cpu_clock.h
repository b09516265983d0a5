/* A perf event that interrupts one CPU at a fixed period while it is not idle, and runs a BPF program there. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cpu_clock {
    int fd;
    struct perf_event_mmap_page *notices; /* or NULL */
    uint64_t time_enabled;                /* as last read */
};

/* It does not tick yet. On failure errno says why. */
bool cpu_clock_open(struct cpu_clock *clock, int cpu, int64_t period);
void cpu_clock_close(struct cpu_clock *clock);

bool cpu_clock_start(const struct cpu_clock *clock, int program);
void cpu_clock_stop(const struct cpu_clock *clock);
/* Whether it has run since the last call. A clock whose CPU goes offline stays stopped when that comes back. */
bool cpu_clock_has_advanced(struct cpu_clock *clock);

/* Gives the kernel a buffer of cpu_clock_notices_size() bytes. Without one the clock ticks, but counts no throttles. */
void cpu_clock_map_notices(struct cpu_clock *clock);
size_t cpu_clock_notices_size(void);
/* How often since the last call the kernel has paused it, under kernel.perf_event_max_sample_rate. */
uint64_t cpu_clock_take_throttles(const struct cpu_clock *clock);
