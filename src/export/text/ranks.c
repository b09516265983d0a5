/* An MPI job: how evenly each function is spread over the ranks, and how much each rank spends in MPI. */
#include <inttypes.h>

#include "export/text/sections.h"
#include "profile/rank_spread.h"
#include "util/alloc.h"
#include "util/text.h"

/* The MPI library's inner functions would crowd out the program's. */
static bool is_inside_mpi(const struct frame *frame)
{
    return frame->kind == FRAME_NATIVE && rank_spread_is_mpi(frame) &&
           !text_starts_with_any(frame->name, (const char *[]){"MPI_", "PMPI_", NULL});
}

static void write_functions(const struct text_report *report, const struct rank_spread *spread)
{
    CLEANUP(table_deinit) struct table table = {0};
    table_columns(&table, TABLE_RIGHT, "Minimum", "Mean", "Maximum", "At rank", "Max/mean", NULL);
    table_column(&table, TABLE_LEFT, "Function");
    AUTO_FREE uint32_t *ranking = function_table_ranking_by_total(&report->functions, report->weight);
    for (size_t place = 0, shown = 0; place < report->functions.rows.count && shown < report->limit; place++) {
        const struct function *function = &report->functions.rows.items[ranking[place]];
        const struct function_spread *row = &spread->functions[ranking[place]];
        if (!row->mean || text_is_minor(report, function->cost.total[report->weight]) || is_inside_mpi(function->frame))
            continue;
        AUTO_FREE char *label = text_function_label(report, function->frame);
        table_cell(&table, "%s", amount_of(report->weight, row->minimum).text);
        table_cell(&table, "%s", amount_of(report->weight, row->mean).text);
        table_cell(&table, "%s", amount_of(report->weight, row->maximum).text);
        table_cell(&table, "%" PRId32, row->maximum_rank);
        table_cell(&table, "%.2f", (double)row->maximum / (double)row->mean);
        table_cell(&table, "%s", label);
        shown++;
    }
    text_section(report, &table, "Total %s across %s ranks", weight_subject(report->weight),
                 amount_in(UNIT_COUNT, spread->ranks.count).text);
}

static void add_rank(struct table *table, const struct text_report *report, const char *name, struct rank_cost cost)
{
    table_cell(table, "%s", name);
    table_cell(table, "%s", amount_of(report->weight, cost.total).text);
    table_cell(table, "%s", amount_of(report->weight, cost.in_mpi).text);
    table_cell(table, "%s", amount_share(cost.in_mpi, cost.total).text);
}

static int compare_mpi(const void *left, const void *right)
{
    const struct rank_cost *a = left, *b = right;
    return a->in_mpi != b->in_mpi ? COMPARE(a->in_mpi, b->in_mpi) : COMPARE(a->rank, b->rank);
}

/* If there are too many ranks, it shows both extremes: those that wait most, and those that they wait for. */
static void write_mpi(const struct text_report *report, struct rank_spread *spread)
{
    size_t count = spread->ranks.count, hidden = count > report->limit ? count - report->limit : 0;
    size_t first_hidden = (report->limit + 1) / 2;
    if (hidden) qsort(spread->ranks.items, count, sizeof *spread->ranks.items, compare_mpi);
    CLEANUP(table_deinit) struct table table = {0};
    table_columns(&table, TABLE_RIGHT, "Rank", "Total", "In MPI", "%", NULL);
    struct rank_cost all = {0};
    for (size_t index = 0; index < count; index++) {
        struct rank_cost cost = spread->ranks.items[index];
        all = (struct rank_cost){.total = all.total + cost.total, .in_mpi = all.in_mpi + cost.in_mpi};
        if (index < first_hidden || index >= first_hidden + hidden) {
            AUTO_FREE char *name = alloc_printf("%" PRId32, cost.rank);
            add_rank(&table, report, name, cost);
        } else if (index == first_hidden) {
            table_cell(&table, "%zu more", hidden);
            table_skip_to(&table, 0);
        }
    }
    if (count > 1) add_rank(&table, report, "all", all);
    if (count > 1 || all.in_mpi) text_section(report, &table, "MPI by %s", weight_subject(report->weight));
}

void text_ranks(const struct text_report *report)
{
    CLEANUP(rank_spread_deinit) struct rank_spread spread;
    rank_spread_init(&spread, report->profile, &report->functions, report->weight);
    if (spread.ranks.count > 1) write_functions(report, &spread);
    write_mpi(report, &spread);
}
