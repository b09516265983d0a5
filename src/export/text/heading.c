/* What was measured, and how much there is of it. */
#include <ctype.h>
#include <time.h>

#include "export/text/sections.h"
#include "util/alloc.h"

static void write_run_facts(FILE *out, const struct profile *profile)
{
    AUTO_FREE char *period = export_period(profile);
    if (!*period) return;
    fprintf(out, "%c%s", toupper(*period), period + 1);
    char date[64];
    struct tm local;
    time_t start = profile->start / 1000000000;
    if (start && localtime_r(&start, &local) && strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S %z", &local))
        fprintf(out, ", from %s", date);
    if (profile->processes.count > 1) fprintf(out, ", in %zu processes", profile->processes.count);
    fputc('\n', out);
}

static void write_totals(const struct text_report *report)
{
    weight_set shown = report->profile->weights & ~(WEIGHT_BIT(WEIGHT_GIL) | INSTRUCTION_KIND_WEIGHTS);
    shown &= ~(WEIGHT_BIT(WEIGHT_LEAKED_BLOCKS) | WEIGHT_BIT(WEIGHT_UNFREED) | WEIGHT_BIT(WEIGHT_GROWING));
    /* Where only running threads were sampled, their wall time is not the program's. */
    if (profile_has(report->profile, WEIGHT_SAMPLES) && report->profile->cost != WEIGHT_WALL)
        shown &= ~WEIGHT_BIT(WEIGHT_WALL);
    const char *joint = "Total: ";
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
        if (!(shown & WEIGHT_BIT(weight)) && weight != report->weight) continue;
        uint64_t total = report->functions.totals[weight];
        fputs(EXCHANGE(joint, ", "), report->out);
        if (weight_unit(weight) == UNIT_COUNT && total == 1)
            fputs(amount_named(weight, total).text, report->out);
        else
            fprintf(report->out, "%s %s", amount_of(weight, total).text, weight_subject(weight));
    }
    fputc('\n', report->out);
}

static void write_split(FILE *out, const struct profile *profile)
{
    uint64_t total = 0;
    for (int kind = 0; kind < TIME_KIND_COUNT; kind++) total += profile->split[kind];
    if (!total) return;
    const char *joint = "Time: ";
    for (int kind = 0; kind < TIME_KIND_COUNT; kind++)
        if (profile->split[kind])
            fprintf(out, "%s%s %s", EXCHANGE(joint, ", "), amount_share(profile->split[kind], total).text,
                    time_kind_name(kind));
    fputc('\n', out);
}

void text_heading(const struct text_report *report)
{
    AUTO_FREE char *title = export_title(report->options);
    fprintf(report->out, "%s\n", title);
    write_run_facts(report->out, report->profile);
    write_totals(report);
    write_split(report->out, report->profile);
    VEC_EACH (note, &report->profile->notes) fprintf(report->out, "Note: %s\n", *note);
    if (!report->functions.totals[report->weight])
        fprintf(report->out, "\nThe profile has no %s.\n", weight_subject(report->weight));
}
