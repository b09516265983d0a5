#include "tools/top/header.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "util/alloc.h"

struct wait_share {
    const char *name;
    uint64_t time;
};

struct shares {
    uint64_t samples;
    uint64_t gil, active;
    struct map threads, processes; /* those seen in the last period */
    VEC(struct wait_share) waits;
};

static void add_wait(struct shares *shares, const char *name, uint64_t time)
{
    VEC_EACH (wait, &shares->waits) {
        if (wait->name != name) continue;
        wait->time += time;
        return;
    }
    VEC_PUSH(&shares->waits, (struct wait_share){name, time});
}

static int compare_waits(const void *a, const void *b)
{
    const struct wait_share *left = a, *right = b;
    return left->time != right->time ? COMPARE(right->time, left->time) : strcmp(left->name, right->name);
}

static void gather(const struct view *view, struct shares *shares)
{
    const struct tally *tally = &view->tally;
    for (size_t i = 0; i < tally_count(tally); i++) {
        struct usage usage = tally_usage(tally, i);
        if (!tally_in_scope(tally, usage.thread, view->scope)) continue;
        shares->samples += usage.samples.sum;
        if (usage.task || !usage.samples.recent) continue;
        if (tally->profile->threads.items[usage.thread].tid) map_put(&shares->threads, usage.thread, 1);
        map_put(&shares->processes, tally->profile->threads.items[usage.thread].process, 1);
        shares->gil += usage.gil.recent;
        if (usage.wait)
            add_wait(shares, usage.wait->name, usage.wall.recent);
        else
            shares->active += usage.wall.recent;
    }
    if (shares->waits.count) qsort(shares->waits.items, shares->waits.count, sizeof(struct wait_share), compare_waits);
}

static void print_target(FILE *out, const struct view *view, const struct shares *shares)
{
    (void)shares;
    fprintf(out, "Collecting samples from '%s'", view->facts.command);
    if (view->facts.subprocesses)
        fputs(" and subprocesses", out);
    else if (*view->facts.version)
        fprintf(out, " (python v%s)", view->facts.version);
    else
        fputs(" (no Python yet)", out);
}

static void print_samples(FILE *out, const struct view *view, const struct shares *shares)
{
    static const char *const countings[] = {
        [COUNT_ON_CPU] = "on the CPU", [COUNT_ALL] = "on the CPU or waiting", [COUNT_GIL] = "holding the GIL"};
    const struct view_facts *facts = &view->facts;
    fprintf(out, "Total Samples %" PRIu64, shares->samples);
    if (facts->loss.share >= 0.01) fprintf(out, ", Error Rate %.2f%% (%s)", 100 * facts->loss.share, facts->loss.cause);
    if (facts->approximate) fputs(", approximate", out);
    fprintf(out, "; counting time %s", countings[view->counting]);

    const struct profile *profile = view->tally.profile;
    if (view->scope.kind == SCOPE_ALL) return;
    AUTO_FREE char *scope = view->scope.kind == SCOPE_THREAD ? label_thread(&profile->threads.items[view->scope.id])
                                                             : label_process(&profile->processes.items[view->scope.id]);
    fprintf(out, " in %s", scope);
}

static void print_activity(FILE *out, const struct view *view, const struct shares *shares)
{
    fprintf(out, "GIL: %.2f%%, Active: %.2f%%, Threads: %zu", tally_percent(&view->tally, shares->gil),
            tally_percent(&view->tally, shares->active), shares->threads.count);
    if (view->facts.subprocesses || shares->processes.count > 1)
        fprintf(out, ", Processes %zu", shares->processes.count);
}

static void print_waits(FILE *out, const struct view *view, const struct shares *shares)
{
    fputs(shares->waits.count ? "Waiting:" : "Waiting: none", out);
    VEC_EACH (wait, &shares->waits)
        fprintf(out, "%s %s %.0f%%", wait == shares->waits.items ? "" : ",", wait->name,
                tally_percent(&view->tally, wait->time));
}

void header_build(struct view *view)
{
    static void (*const printers[HEADER_LINES])(FILE *, const struct view *, const struct shares *) = {
        print_target, print_samples, print_activity, print_waits};
    struct shares shares = {0};
    gather(view, &shares);
    for (int line = 0; line < HEADER_LINES; line++) {
        size_t size;
        free(view->header[line]);
        FILE *out = alloc_check(open_memstream(&view->header[line], &size));
        printers[line](out, view, &shares);
        fclose(out);
    }
    map_deinit(&shares.threads);
    map_deinit(&shares.processes);
    VEC_FREE(&shares.waits);
}
