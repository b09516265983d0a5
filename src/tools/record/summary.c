#include "tools/record/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "platform/clock.h"
#include "profile/label.h"
#include "sampler/engine.h"
#include "tools/record/cpu_summary.h"
#include "util/alloc.h"
#include "util/macros.h"
#include "util/message.h"

enum {
    HOTTEST_SHOWN = 5
};

static int compare_samples(const void *a, const void *b)
{
    uint64_t left = ((const struct hot_spot *)a)->samples, right = ((const struct hot_spot *)b)->samples;
    return (left < right) - (left > right);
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
        message_note("process %d ended after %.2f s%s", end->pid,
                     (double)(end->time - status->started_at) / (double)SECOND, how);
    }
}

#define MADE_UP_FOR "; later samples count for them"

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

void summary_print_quality(const struct run_summary *summary, const struct capture_options *options,
                           const struct capture_counts *counts, int64_t duration)
{
    uint64_t samples = summary->samples, marked = summary->marked;
    message_note("engine %s%s: %" PRIu64 " samples in %.2f s, %" PRIu64 " lost", counts->engine.name,
                 counts->engine.exact ? "" : " (approximate: a stack may not have happened)", samples,
                 (double)duration / (double)SECOND,
                 counts->missed_ticks + counts->overflowed + counts->denied + counts->rested);
    const char *cause = counts->passed_over.message; /* the advice after its semicolon is left out */
    if (*counts->passed_over_engine.name)
        message_note("not %s, because %.*s", counts->passed_over_engine.name, (int)strcspn(cause, ";"), cause);
    explain_losses((double)options->rate * (double)duration / (double)SECOND, counts);
    if (marked)
        message_note("%.1f%% of the samples are incomplete, and marked so in square brackets",
                     percent((double)marked, (double)samples));
    if (marked && counts->unreadable_pages) /* they matter only if some stack was cut short */
        message_note("%" PRIu64 " pages of stack were not in memory: never used, or swapped out",
                     counts->unreadable_pages);
    cpu_summary_print(summary, options, counts, duration);
}
