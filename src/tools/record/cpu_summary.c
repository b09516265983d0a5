#include "tools/record/cpu_summary.h"

#include "platform/clock.h"
#include "sampler/engine.h"
#include "util/alloc.h"
#include "util/macros.h"
#include "util/message.h"

#define CHANCE "chance, with so few samples; record for longer, or raise --rate"

enum {
    NOTABLE_GAP_PERCENT = 10
};

struct cause {
    int64_t cpu;
    const char *text;
};

static double seconds(int64_t time)
{
    return (double)time / (double)SECOND;
}

/* Whether the gap is within two standard deviations of the number of samples. */
static bool is_chance(int64_t gap, int64_t total, int64_t period)
{
    return (double)gap * (double)gap <= 4 * (double)total * (double)period;
}

static const char *cause_of_rest(const struct capture_counts *counts)
{
    if (counts->throttles) return "the kernel throttled the sampling";
    if (counts->engine.polls) return "threads ran too briefly to be caught on a CPU, as only the bpf engine can";
    return "threads and processes were starting or ending, and had no stack";
}

static void explain_shortfall(const struct run_summary *summary, const struct capture_options *options,
                              const struct capture_counts *counts, int64_t period)
{
    int64_t total = counts->target_cpu, gap = total - (int64_t)summary->cpu;
    struct cause causes[] = {
        {counts->filtered_cpu, options->gil ? "--gil leaves out threads that do not hold the GIL"
                                            : "--no-native leaves out threads that run no Python"},
        {counts->sampled_cpu - (int64_t)summary->cpu, "the recording was paused"},
        {(int64_t)counts->denied * period, "threads could not be stopped"},
        {(int64_t)counts->overflowed * period, "pyprof fell behind, or was suspended"},
        {counts->engine.polls ? (int64_t)counts->stalled_ticks * period : 0, "pyprof itself did not get a CPU"},
        {counts->unseen_cpu, counts->unfollowed
                                 ? "too many processes ran at once"
                                 : "processes were ending, or had ended before a sample could catch them"},
        {gap, NULL},
    };
    int64_t left = gap;
    for (struct cause *cause = causes; cause < causes + ARRAY_LENGTH(causes); cause++) {
        int64_t cpu = MIN(cause->cpu, left);
        const char *text = cause->text ? cause->text : is_chance(cpu, total, period) ? CHANCE : cause_of_rest(counts);
        if (cpu >= gap / (int64_t)ARRAY_LENGTH(causes))
            message_note("%6.1f%%  %s", 100 * (double)cpu / (double)total, text);
        left -= cpu;
    }
}

static void print_explained(const struct run_summary *summary, const struct capture_options *options,
                            const struct capture_counts *counts)
{
    int64_t total = counts->target_cpu, gap = total - (int64_t)summary->cpu, period = SECOND / options->rate;
    int64_t notable = total / 100 * NOTABLE_GAP_PERCENT;
    const char *ending =
        gap > notable     ? "; the causes of the gap:"
        : -gap <= notable ? ""
        : is_chance(gap, total, period)
            ? "; the excess is " CHANCE
            : "; the kernel leaves out the time that interrupts and a hypervisor took, and samples do not";
    message_note("the samples explain %.0f%% of the target's %.2f s of CPU time%s%s",
                 100 * (double)summary->cpu / (double)total, seconds(total),
                 summary->unsampled ? ", and " PROFILE_UNSAMPLED " stands for what they missed" : "", ending);
    if (gap > notable) explain_shortfall(summary, options, counts, period);
}

void cpu_summary_print(const struct run_summary *summary, const struct capture_options *options,
                       const struct capture_counts *counts, int64_t duration)
{
    const int64_t notable = 50 * MILLISECOND;
    int64_t all = counts->target_cpu + counts->other_cpu;
    if (summary->samples && counts->target_cpu >= MILLISECOND) print_explained(summary, options, counts);
    if (counts->other_cpu >= MAX(notable, all / 100))
        message_note("processes that run no Python used another %.2f s of CPU time", seconds(counts->other_cpu));
    if (!options->idle && !options->gil && counts->target_cpu && duration - all > MAX(notable, duration / 2))
        message_note("the target mostly waited, for at least %.2f s of the %.2f s; --idle shows where",
                     seconds(duration - all), seconds(duration));
}
