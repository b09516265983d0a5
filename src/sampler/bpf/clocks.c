#include "sampler/bpf/clocks.h"

#include <errno.h>
#include <stdlib.h>

#include "platform/clock.h"
#include "sampler/bpf/map_sizes.h"
#include "util/alloc.h"
#include "util/macros.h"

#define CHECK_GAP (100 * MILLISECOND)
/* A look at one CPU takes some microseconds. This keeps it cheap on a machine with very many. */
#define CHECK_GAP_PER_CPU (2 * MILLISECOND)

static void close_clock(struct clocks *clocks, struct cpu_clock *clock)
{
    clocks->notice_buffers -= clock->notices != NULL;
    cpu_clock_close(clock);
}

/* On failure errno says why: ENODEV if the CPU is offline. */
static bool start_clock(struct clocks *clocks, int cpu)
{
    struct cpu_clock *clock = &clocks->by_cpu[cpu];
    if (!cpu_clock_open(clock, cpu, clocks->period)) return false;
    if (clocks->notice_buffers < map_sizes_most_notice_buffers()) cpu_clock_map_notices(clock);
    clocks->notice_buffers += clock->notices != NULL;
    return cpu_clock_start(clock, clocks->program);
}

bool clocks_start(struct clocks *clocks, int program, int64_t period, struct error *error)
{
    int count = libbpf_num_possible_cpus();
    if (count <= 0) return error_set(error, "cannot read /sys/devices/system/cpu/possible; use --engine ptrace");
    *clocks = (struct clocks){
        .by_cpu = alloc_zeroed((size_t)count, sizeof *clocks->by_cpu), .program = program, .period = period};
    while (clocks->cpu_count < count) {
        int cpu = clocks->cpu_count++;
        if (!start_clock(clocks, cpu) && errno != ENODEV)
            return error_set(error, "cannot start a perf clock on CPU %d: %m; use --engine ptrace", cpu);
    }
    return true;
}

void clocks_stop(const struct clocks *clocks)
{
    for (int cpu = 0; cpu < clocks->cpu_count; cpu++)
        if (clocks->by_cpu[cpu].fd >= 0) cpu_clock_stop(&clocks->by_cpu[cpu]);
}

void clocks_deinit(struct clocks *clocks)
{
    for (int cpu = 0; cpu < clocks->cpu_count; cpu++) close_clock(clocks, &clocks->by_cpu[cpu]);
    free(clocks->by_cpu);
}

/* The list of online CPUs would not show one that has left and come back since the last look. */
void clocks_follow_cpus(struct clocks *clocks, int64_t now)
{
    if (now < clocks->next_check) return;
    for (int cpu = 0; cpu < clocks->cpu_count; cpu++) {
        if (cpu_clock_has_advanced(&clocks->by_cpu[cpu])) continue;
        close_clock(clocks, &clocks->by_cpu[cpu]);
        start_clock(clocks, cpu);
    }
    clocks->next_check = now + MAX(CHECK_GAP, clocks->cpu_count * CHECK_GAP_PER_CPU);
}

uint64_t clocks_take_throttles(const struct clocks *clocks)
{
    uint64_t throttles = 0;
    for (int cpu = 0; cpu < clocks->cpu_count; cpu++) throttles += cpu_clock_take_throttles(&clocks->by_cpu[cpu]);
    return throttles;
}
