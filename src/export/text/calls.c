/* Where calls were counted: who calls each of the top functions, and whom it calls. */

#include "export/text/sections.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    MOST_FUNCTIONS = 10,
    MOST_NEIGHBOURS = 5,
};

struct neighbour {
    uint64_t total;
    uint32_t row;
    const struct function_cost *cost;
};

static int compare_neighbours(const void *left, const void *right)
{
    const struct neighbour *a = left, *b = right;
    if (a->total != b->total) return COMPARE(b->total, a->total);
    uint64_t a_calls = a->cost->self[WEIGHT_CALLS], b_calls = b->cost->self[WEIGHT_CALLS];
    return a_calls != b_calls ? COMPARE(b_calls, a_calls) : COMPARE(a->row, b->row);
}

static void add_row(struct table *table, const struct text_report *report, const char *prefix, struct neighbour row)
{
    AUTO_FREE char *label = text_function_label(report, report->functions.rows.items[row.row].frame);
    table_cell(table, "%s", amount_of(WEIGHT_CALLS, row.cost->self[WEIGHT_CALLS]).text);
    if (row.total) text_add_share(table, report, row.total);
    table_skip_to(table, 3);
    table_cell(table, "%s%s", prefix, label);
}

static void add_neighbours(struct table *table, const struct text_report *report, uint32_t row, bool callers)
{
    const char *prefix = callers ? "  called by " : "  calls ";
    VEC(struct neighbour) found = {0};
    VEC_EACH (edge, &report->functions.edges) {
        if ((callers ? edge->callee : edge->caller) != row || edge->caller == FUNCTION_NONE) continue;
        VEC_PUSH(&found, (struct neighbour){edge->cost.total[report->weight], callers ? edge->caller : edge->callee,
                                            &edge->cost});
    }
    if (found.count) qsort(found.items, found.count, sizeof *found.items, compare_neighbours);
    for (size_t index = 0; index < MIN(found.count, MOST_NEIGHBOURS); index++)
        add_row(table, report, prefix, found.items[index]);
    if (found.count > MOST_NEIGHBOURS) {
        table_skip_to(table, 3);
        table_cell(table, "%s%zu more", prefix, found.count - MOST_NEIGHBOURS);
    }
    VEC_FREE(&found);
}

void text_calls(const struct text_report *report)
{
    if (!profile_has(report->profile, WEIGHT_CALLS) || report->options->rows != ROWS_FUNCTIONS) return;
    CLEANUP(table_deinit) struct table table = {0};
    table_columns(&table, TABLE_RIGHT, "Calls", "Total", "%", NULL);
    table_column(&table, TABLE_LEFT, "Function");
    size_t count = MIN(report->limit, MOST_FUNCTIONS);
    for (size_t place = 0; place < count && place < report->functions.rows.count; place++) {
        uint32_t row = report->ranking[place];
        const struct function_cost *cost = &report->functions.rows.items[row].cost;
        if (text_is_minor(report, cost->self[report->weight])) break;
        if (place) table_end_row(&table);
        add_row(&table, report, "", (struct neighbour){cost->total[report->weight], row, cost});
        add_neighbours(&table, report, row, true);
        add_neighbours(&table, report, row, false);
    }
    text_section(report, &table, "Callers and callees by %s", weight_subject(report->weight));
}
