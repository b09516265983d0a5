#include "tools/record/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "platform/clock.h"
#include "profile/label.h"
#include "util/alloc.h"
#include "util/macros.h"
#include "util/message.h"

#define CHANCE "chance, with so few samples; record for longer, or raise --rate"
#define MADE_UP_FOR "; later samples count for them"

enum {
    HOTTEST_SHOWN = 5,
    NOTABLE_GAP_PERCENT = 10
};

static int compare_samples(const void *a, const void *b)
{
    return COMPARE(((const struct hot_spot *)b)->samples, ((const struct hot_spot *)a)->samples);
}

static double seconds(int64_t time)
{
    return (double)time / (double)SECOND;
}

static double percent(double part, double whole)
{
    return 100 * part / whole;
}

static void print_spot(const struct frame *frames, const struct hot_spot *spot, uint64_t total)
{
    struct label_style style = {.line = LABEL_NO_LINE};
    bool called = spot->python != spot->leaf;
    AUTO_FREE char *leaf = label_frame(&frames[spot->leaf], style);
    AUTO_FREE char *caller = called ? label_frame(&frames[spot->python], style) : NULL;
    message_note("%6.1f%%  %.120s%s%.120s", percent((double)spot->samples, (double)total), leaf, called ? " in " : "",
                 called ? caller : "");
}

static void print_split(const struct run_summary *summary, enum weight cost)
{
    double total = 0;
    for (int kind = 0; kind < TIME_KIND_COUNT; kind++) total += (double)summary->split[kind];
    if (!total) return;
    char line[256];
    size_t length = 0;
    for (int kind = 0; kind < (cost == WEIGHT_WALL ? TIME_KIND_COUNT : TIME_GIL); kind++)
        length += (size_t)snprintf(line + length, sizeof line - length, "%s%.0f%% %s", kind ? ", " : "",
                                   percent((double)summary->split[kind], total), time_kind_name(kind));
    message_note("time: %s", line);
}

void summary_print_hottest(const struct profile *profile, const struct run_summary *summary)
{
    size_t count = summary->spots.count;
    if (!count) return;
    AUTO_FREE struct hot_spot *spots = alloc_zeroed(count, sizeof *spots);
    memcpy(spots, summary->spots.items, count * sizeof *spots);
    qsort(spots, count, sizeof *spots, compare_samples);
    message_note("hottest functions, by their own time:");
    for (size_t i = 0; i < MIN(count, HOTTEST_SHOWN); i++)
        print_spot(profile->frames.items, &spots[i], summary->samples);
    print_split(summary, profile->cost);
}

/* Says nothing of a launched command that exits with 0, unless that cut -d short. */
void summary_print_ends(const struct sampler_status *status, const struct capture_options *options)
{
    int code = status->command_status;
    for (const struct process_end *end = status->ends; end < status->ends + status->end_count; end++) {
        if (!options->pid && !options->duration && !code) continue;
        AUTO_FREE char *how = code > 0 ? alloc_printf(", with exit code %d", code) : alloc_string("");
        message_note("process %d ended after %.2f s%s", end->pid, seconds(end->time - status->started_at), how);
    }
}

/* Causes that are common in small numbers are named only when they affect more than about 5% of the ticks. */
static void explain_losses(double ticks, const struct capture_counts *counts)
{
    const double notable = 0.05 * ticks + 5;
    if ((double)counts->missed_ticks > notable)
        message_note("%" PRIu64
                     " ticks were missed: the rate is too high for this target, or the machine is busy" MADE_UP_FOR,
                     counts->missed_ticks);
    if ((double)counts->rested > notable)
        message_note("%" PRIu64
                     " were left out so as not to slow the target: its stacks are too large for this rate" MADE_UP_FOR,
                     counts->rested);
    if (counts->throttles)
        message_note("the kernel throttled sampling %" PRIu64 " times; lower --rate, or raise "
                     "kernel.perf_event_max_sample_rate",
                     counts->throttles);
    if (counts->unfollowed)
        message_note("%" PRIu64 " processes were not sampled: too many ran at once; try --engine ptrace",
                     counts->unfollowed);
    if (counts->overflowed)
        message_note("%" PRIu64 " were lost because a buffer overflowed: pyprof fell behind, or was suspended",
                     counts->overflowed);
    if ((double)counts->denied > notable)
        message_note("%" PRIu64 " were lost because a thread could not be stopped: another tracer held it, or it "
                     "changed its user; try --engine read",
                     counts->denied);
}

struct cause {
    int64_t cpu;
    const char *text;
};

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
            message_note("%6.1f%%  %s", percent((double)cpu, (double)total), text);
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
                 percent((double)summary->cpu, (double)total), seconds(total),
                 summary->unsampled ? ", and " PROFILE_UNSAMPLED " stands for what they missed" : "", ending);
    if (gap > notable) explain_shortfall(summary, options, counts, period);
}

/* How much of the CPU time that the kernel counted the samples explain, and the causes of any gap. */
static void print_cpu_time(const struct run_summary *summary, const struct capture_options *options,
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

void summary_print_quality(const struct run_summary *summary, const struct capture_options *options,
                           const struct capture_counts *counts, int64_t duration)
{
    uint64_t samples = summary->samples, marked = summary->marked;
    message_note("engine %s%s: %" PRIu64 " samples in %.2f s, %" PRIu64 " lost", counts->engine.name,
                 counts->engine.exact ? "" : " (approximate: a stack may not have happened)", samples,
                 seconds(duration), counts->missed_ticks + counts->overflowed + counts->denied + counts->rested);
    const char *cause = counts->passed_over.message; /* the advice after its semicolon is left out */
    if (*counts->passed_over_engine.name)
        message_note("not %s, because %.*s", counts->passed_over_engine.name, (int)strcspn(cause, ";"), cause);
    explain_losses(options->rate * seconds(duration), counts);
    if (marked)
        message_note("%.1f%% of the samples are incomplete, and marked so in square brackets",
                     percent((double)marked, (double)samples));
    if (marked && counts->unreadable_pages) /* they matter only if some stack was cut short */
        message_note("%" PRIu64 " pages of stack were not in memory: never used, or swapped out",
                     counts->unreadable_pages);
    print_cpu_time(summary, options, counts, duration);
}
