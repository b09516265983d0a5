/* The main table: the functions or lines that weigh most, in the columns that suit the kind of profile. */
#include "export/text/sections.h"
#include "util/alloc.h"

struct column {
    const char *heading; /* NULL ends a list */
    enum {
        SELF,
        TOTAL,
        CALLS,
        MEAN_CALL,
        LONGEST_CALL,
    } part;
    enum weight weight;
};

/* The columns after those of the ranking weight. The first row whose `mark` weight the profile has applies. */
static const struct {
    enum weight mark;
    struct column columns[9];
} kinds[] = {
    {WEIGHT_INSTRUCTIONS,
     {{"Instructions", SELF, WEIGHT_INSTRUCTIONS},
      {"Reads", SELF, WEIGHT_READS},
      {"Writes", SELF, WEIGHT_WRITES},
      {"Calls", CALLS, WEIGHT_CALLS}}},
    {WEIGHT_CALLS,
     {{"Self CPU", SELF, WEIGHT_CPU},
      {"Total CPU", TOTAL, WEIGHT_CPU},
      {"Self wall", SELF, WEIGHT_WALL},
      {"Total wall", TOTAL, WEIGHT_WALL},
      {"Mean", MEAN_CALL, WEIGHT_RESUMPTIONS},
      {"Longest", LONGEST_CALL, WEIGHT_RESUMPTIONS},
      {"Resumed", SELF, WEIGHT_RESUMPTIONS},
      {"Calls", CALLS, WEIGHT_CALLS}}},
    {WEIGHT_ALLOCATED,
     {{"Allocated", SELF, WEIGHT_ALLOCATED},
      {"Allocations", SELF, WEIGHT_ALLOCATIONS},
      {"At peak", SELF, WEIGHT_PEAK},
      {"Leaked", SELF, WEIGHT_LEAKED}}},
    {WEIGHT_SAMPLES, {{"Samples", SELF, WEIGHT_SAMPLES}}},
};

typedef VEC(struct column) column_list;

static column_list further_columns(const struct text_report *report)
{
    column_list list = {0};
    size_t kind = 0;
    while (kind + 1 < ARRAY_LENGTH(kinds) && !profile_has(report->profile, kinds[kind].mark)) kind++;
    for (const struct column *column = kinds[kind].columns; column->heading; column++)
        if (profile_has(report->profile, column->weight) && (column->weight != report->weight || column->part >= CALLS))
            VEC_PUSH(&list, *column);
    return list;
}

static void add_call_time(struct table *table, const struct function_cost *cost, uint64_t time)
{
    table_cell(table, "%s", cost->self[WEIGHT_CALLS] ? amount_in(UNIT_NANOSECONDS, time).text : "");
}

static void add_cell(struct table *table, const struct column *column, const struct function_cost *cost)
{
    uint64_t amount = (column->part == TOTAL ? cost->total : cost->self)[column->weight];
    if (column->part == CALLS)
        text_add_calls(table, cost);
    else if (column->part == MEAN_CALL)
        add_call_time(table, cost, function_mean_call(cost));
    else if (column->part == LONGEST_CALL)
        add_call_time(table, cost, cost->self[WEIGHT_LONGEST_CALL]);
    else
        table_cell(table, "%s",
                   amount || column->weight != WEIGHT_RESUMPTIONS ? amount_of(column->weight, amount).text : "");
}

static void add_row(struct table *table, const struct text_report *report, const column_list *further,
                    const struct function *function)
{
    const struct function_cost *cost = &function->cost;
    text_add_share(table, report, cost->self[report->weight]);
    text_add_share(table, report, cost->total[report->weight]);
    VEC_EACH (column, further) add_cell(table, column, cost);
    bool by_line = report->options->rows == ROWS_LINES;
    AUTO_FREE char *label = (by_line ? text_line_label : text_function_label)(report, function->frame);
    table_cell(table, "%s", label);
    if (!by_line || !*export_source(report->profile, function->frame)) return;
    table_skip_to(table, table->columns.count - 1);
    table_cell(table, "    %s", export_source(report->profile, function->frame));
}

/* A function without self weight is shown only if its total is large. One with counted calls is always shown. */
static bool is_worth_a_row(const struct text_report *report, const struct function_cost *cost)
{
    uint64_t total = cost->total[report->weight];
    if (cost->self[report->weight] || cost->self[WEIGHT_CALLS]) return true;
    return total && (report->options->limit || total >= report->functions.totals[report->weight] / 10);
}

struct left_out {
    size_t rows;
    uint64_t weight;
};

static struct left_out add_rows(struct table *table, const struct text_report *report, const column_list *further)
{
    struct left_out rest = {0};
    size_t shown = 0;
    for (size_t place = 0; place < report->main_table->rows.count; place++) {
        const struct function *function = &report->main_table->rows.items[report->main_ranking[place]];
        if (!is_worth_a_row(report, &function->cost)) continue;
        if (shown++ < report->limit)
            add_row(table, report, further, function);
        else
            rest = (struct left_out){rest.rows + 1, rest.weight + function->cost.self[report->weight]};
    }
    return rest;
}

void text_functions(const struct text_report *report)
{
    if (report->options->rows == ROWS_TREE) return;
    bool by_line = report->options->rows == ROWS_LINES;
    column_list further = further_columns(report);
    CLEANUP(table_deinit) struct table table = {0};
    table_columns(&table, TABLE_RIGHT, "Self", "%", "Total", "%", NULL);
    VEC_EACH (column, &further) table_column(&table, TABLE_RIGHT, "%s", column->heading);
    table_column(&table, TABLE_LEFT, by_line ? "Line" : "Function");
    struct left_out rest = add_rows(&table, report, &further);
    VEC_FREE(&further);
    text_section(report, &table, "%s by %s", by_line ? "Lines" : "Functions", weight_subject(report->weight));
    if (rest.rows)
        fprintf(report->out, "  %s more, with %s of the self weight; --limit shows them\n",
                amount_in(UNIT_COUNT, rest.rows).text,
                amount_share(rest.weight, report->functions.totals[report->weight]).text);
}
