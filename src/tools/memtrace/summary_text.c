#include <inttypes.h>

#include "export/text/table.h"
#include "profile/amount.h"
#include "profile/label.h"
#include "tools/memtrace/summary.h"
#include "util/alloc.h"
#include "util/macros.h"

#define COUNT(value) (amount_in(UNIT_COUNT, value).text)

static const enum trace_region region_order[] = {TRACE_STACK, TRACE_HEAP, TRACE_FILE};

static void add_columns(struct table *table)
{
    table_columns(table, TABLE_RIGHT, "reads", "writes", "lines", "pages", "L1 misses", "LL misses", NULL);
    for (size_t i = 0; i < ARRAY_LENGTH(region_order); i++)
        table_column(table, TABLE_RIGHT, "%s", trace_region_name(region_order[i]));
    table_column(table, TABLE_LEFT, "function");
}

static void add_counts(struct table *table, const uint64_t *counts)
{
    for (int i = SUMMARY_READS; i < SUMMARY_IN_REGION; i++) table_cell(table, "%s", COUNT(counts[i]));
    for (size_t i = 0; i < ARRAY_LENGTH(region_order); i++)
        table_cell(table, "%s",
                   amount_share(counts[SUMMARY_IN_REGION + region_order[i]], counts[SUMMARY_ACCESSES]).text);
}

static void add_name(struct table *table, const struct frame *function)
{
    AUTO_FREE char *label = label_frame(function, (struct label_style){.line = LABEL_FIRST_LINE});
    table_cell(table, "%s", label);
}

struct ranked {
    uint64_t accesses;
    size_t function;
};

static int compare_ranked(const void *a, const void *b)
{
    const struct ranked *left = a, *right = b;
    return COMPARE(right->accesses, left->accesses) ?: COMPARE(left->function, right->function);
}

static void write_table(FILE *out, const struct trace_summary *summary, const struct memtrace *trace, size_t limit)
{
    AUTO_FREE struct ranked *ranking = alloc_zeroed(summary->rows.count, sizeof *ranking);
    size_t count = 0;
    for (size_t function = 0; function < summary->rows.count; function++) {
        uint64_t accesses = summary->rows.items[function].counts[SUMMARY_ACCESSES];
        if (accesses) ranking[count++] = (struct ranked){accesses, function};
    }
    if (!count) return;
    qsort(ranking, count, sizeof *ranking, compare_ranked);

    CLEANUP(table_deinit) struct table table = {0};
    add_columns(&table);
    for (size_t i = 0; i < MIN(count, limit); i++) {
        add_counts(&table, summary->rows.items[ranking[i].function].counts);
        add_name(&table, &trace->functions.items[ranking[i].function]);
    }
    struct summary_row total = trace_summary_total(summary);
    add_counts(&table, total.counts);
    if (count > limit)
        table_cell(&table, "[total, with %s more]", COUNT(count - limit));
    else
        table_cell(&table, "[total]");
    table_write(out, &table);
}

static void write_scope(FILE *out, const struct trace_scope *scope, uint64_t accesses)
{
    fprintf(out, "%s loads and stores %s", COUNT(accesses), scope->whole_process ? "by" : "in the script of");
    fprintf(out, " `%s`%s%s\n", scope->command, *scope->only ? ", within " : "", scope->only);
}

static void write_cache(FILE *out, const char *name, struct cache_geometry cache)
{
    bool round = cache.size % 1024 == 0;
    fprintf(out, "%s of %" PRIu64 " %s, %" PRIu64 "-way, %" PRIu64 " B lines", name,
            round ? cache.size / 1024 : cache.size, round ? "KiB" : "B", cache.ways, cache.line);
}

static void write_left_out(FILE *out, const struct trace_ending *ending)
{
    const struct {
        uint64_t count;
        const char *where;
    } parts[] = {{ending->left_out[PHASE_START_UP], "of start-up"},
                 {ending->left_out[PHASE_SHUTDOWN], "of shutdown"},
                 {ending->left_out[PHASE_OUTSIDE], "outside the chosen function"},
                 {ending->left_out[PHASE_BESIDE], "on other Python threads while it ran"},
                 {ending->elsewhere, "in programs that ran no script"}};
    bool any = false;
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        if (!parts[i].count) continue;
        fprintf(out, any ? ", %s %s" : "left out: %s loads and stores %s", COUNT(parts[i].count), parts[i].where);
        any = true;
    }
    if (any) fputc('\n', out);
}

char *trace_summary_text(const struct trace_summary *summary, const struct memtrace *trace, size_t limit)
{
    char *text = NULL;
    size_t size;
    FILE *out = alloc_check(open_memstream(&text, &size));
    write_scope(out, &trace->scope, trace_summary_total(summary).counts[SUMMARY_ACCESSES]);
    write_table(out, summary, trace, limit);
    if (summary->overflowed) fputs("lines and pages are lower bounds: there were too many to count exactly\n", out);
    if (trace->scope.fetches)
        fprintf(out, "instruction fetches: %s, with %s L1 misses and %s LL misses\n", COUNT(summary->fetches),
                COUNT(summary->first_fetch_misses), COUNT(summary->last_fetch_misses));
    write_cache(out, "simulated: L1", summary->caches.first);
    write_cache(out, "; LL", summary->caches.last);
    fputc('\n', out);
    fputs("emulated: a CPU without AVX-512, which runs one thread at a time; the kernel's accesses are not traced\n",
          out);
    if (trace->ending.reason == TRACE_PROGRAM_ENDED) write_left_out(out, &trace->ending);
    fclose(out);
    return alloc_check(text);
}
