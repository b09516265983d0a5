#include "cli/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "capture/engine.h"
#include "cli/message.h"
#include "os/clock.h"
#include "profile/label.h"
#include "util/alloc.h"

enum {
    HOTTEST_SHOWN = 5
};

/* What a stack comes to, worked out from its parent's. */
struct digest {
    const struct frame *leaf;   /* the newest frame that is no failure marker, if there is one */
    const struct frame *python; /* the newest Python frame */
    bool marked;
};

struct hot_spot {
    struct digest where;
    uint64_t samples;
};

static struct digest *digest_stacks(const struct profile *profile)
{
    struct digest *digests = alloc_zeroed(profile->stacks.count, sizeof *digests);
    for (size_t id = 1; id < profile->stacks.count; id++) {
        const struct frame *frame = &profile->frames.items[profile->stacks.items[id].frame];
        struct digest *digest = &digests[id];
        *digest = digests[profile->stacks.items[id].parent];
        if (frame->kind == FRAME_FAILURE) digest->marked = true;
        if (frame->kind != FRAME_FAILURE || !digest->leaf) digest->leaf = frame;
        if (frame->kind == FRAME_PYTHON) digest->python = frame;
    }
    return digests;
}

static uint64_t key_of(const struct digest *digest)
{
    const struct frame *caller = digest->python ? digest->python : digest->leaf;
    const char *names[] = {digest->leaf->name, digest->leaf->library, caller->name, caller->file};
    return map_hash(names, sizeof names, 0);
}

static int compare_heat(const void *a, const void *b)
{
    uint64_t left = ((const struct hot_spot *)a)->samples, right = ((const struct hot_spot *)b)->samples;
    return (left < right) - (left > right);
}

static double percent(double part, double whole)
{
    return 100 * part / whole;
}

static void print_spot(const struct hot_spot *spot, uint64_t total)
{
    struct label_style style = {.line = LABEL_NO_LINE};
    bool called = spot->where.python && spot->where.python != spot->where.leaf;
    AUTO_FREE char *leaf = label_frame(spot->where.leaf, style);
    AUTO_FREE char *caller = called ? label_frame(spot->where.python, style) : NULL;
    message_note("%6.1f%%  %.120s%s%.120s", percent((double)spot->samples, (double)total), leaf, called ? " in " : "",
                 called ? caller : "");
}

static void print_split(const struct profile *profile)
{
    double total = 0;
    for (int kind = 0; kind < TIME_KIND_COUNT; kind++) total += (double)profile->split[kind];
    if (!total) return;
    char line[256];
    size_t length = 0;
    for (int kind = 0; kind < (profile->cost == WEIGHT_WALL ? TIME_KIND_COUNT : TIME_GIL); kind++)
        length += (size_t)snprintf(line + length, sizeof line - length, "%s%.0f%% %s", kind ? ", " : "",
                                   percent((double)profile->split[kind], total), time_kind_name(kind));
    message_note("time: %s", line);
}

void summary_print_hottest(const struct profile *profile)
{
    AUTO_FREE struct digest *digests = digest_stacks(profile);
    AUTO_FREE struct hot_spot *spots = alloc_zeroed(profile->entries.count, sizeof *spots);
    struct map numbers = {0};
    VEC_EACH (entry, &profile->entries) {
        const struct digest *digest = &digests[entry->stack];
        if (!digest->leaf) continue;
        uint64_t key = key_of(digest);
        if (!map_get(&numbers, key)) map_put(&numbers, key, numbers.count + 1);
        struct hot_spot *spot = &spots[map_get(&numbers, key) - 1];
        *spot = (struct hot_spot){*digest, spot->samples + entry->weights[WEIGHT_SAMPLES]};
    }
    qsort(spots, numbers.count, sizeof *spots, compare_heat);
    if (numbers.count) message_note("hottest functions, by their own time:");
    for (size_t i = 0; i < MIN(numbers.count, HOTTEST_SHOWN); i++)
        print_spot(&spots[i], profile_total(profile, WEIGHT_SAMPLES));
    map_deinit(&numbers);
    print_split(profile);
}

static uint64_t count_marked(const struct profile *profile)
{
    AUTO_FREE struct digest *digests = digest_stacks(profile);
    uint64_t marked = 0;
    VEC_EACH (entry, &profile->entries) marked += digests[entry->stack].marked ? entry->weights[WEIGHT_SAMPLES] : 0;
    return marked;
}

#define SKEW "; counts of samples may be skewed, and --weight cpu or wall makes up for that"

/* Each cause is explained only where it matters. */
static void explain_losses(double ticks, const struct capture_counts *counts)
{
    const double notable = 0.05 * ticks + 5;
    if ((double)counts->missed_ticks > notable)
        message_note("%" PRIu64 " ticks were missed: the rate is too high for this target, or the machine is busy" SKEW,
                     counts->missed_ticks);
    if ((double)counts->rested > notable)
        message_note("%" PRIu64
                     " were left out so as not to slow the target: its stacks are too large for this rate" SKEW,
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

void summary_print_quality(const struct profile *profile, const struct capture_options *options,
                           const struct capture_counts *counts, struct summary_run run)
{
    uint64_t samples = profile_total(profile, WEIGHT_SAMPLES), marked = count_marked(profile);
    message_note("engine %s%s: %" PRIu64 " samples in %.2f s, %" PRIu64 " lost", counts->engine->name,
                 counts->engine->exact ? "" : " (approximate: a stack may not have happened)",
                 run.earlier_samples + samples, (double)run.duration / (double)SECOND,
                 counts->missed_ticks + counts->overflowed + counts->denied + counts->rested);
    const char *cause = counts->passed_over.message; /* its cure follows a semicolon, and has been applied */
    if (counts->engine != options->engine) message_note("not bpf, because %.*s", (int)strcspn(cause, ";"), cause);
    explain_losses((double)profile->rate * (double)run.duration / (double)SECOND, counts);
    if (marked)
        message_note("%.1f%% of the samples are incomplete, and marked so in square brackets",
                     percent((double)marked, (double)samples));
    if (marked && counts->unreadable_pages) /* a stack that needed one is marked */
        message_note("%" PRIu64 " pages of stack were not in memory: never used, or swapped out",
                     counts->unreadable_pages);
    if (samples && !run.earlier_samples && counts->target_cpu >= MILLISECOND)
        message_note("the samples explain %.0f%% of the target's %.2f s of CPU time",
                     MIN(percent((double)profile_total(profile, WEIGHT_CPU), (double)counts->target_cpu), 100),
                     (double)counts->target_cpu / (double)SECOND);
}
