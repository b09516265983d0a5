/* The main table: the functions or lines that weigh most, in the columns that suit the kind of profile. */
#include <sys/param.h>

#include "export/text/sections.h"
#include "util/alloc.h"

struct column {
    const char *heading; /* NULL ends a list */
    enum {
        SELF,
        TOTAL,
        CALLS, /* `all/primitive` where those differ */
    } part;
    enum weight weight;
};

/* The first kind whose mark the profile has gives the columns that follow those of the ranking weight. */
static const struct {
    enum weight mark;
    struct column columns[6];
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
        if (profile_has(report->profile, column->weight) && (column->weight != report->weight || column->part == CALLS))
            VEC_PUSH(&list, *column);
    return list;
}

static void add_share(struct table *table, const struct text_report *report, uint64_t value)
{
    table_cell(table, "%s", amount_of(report->weight, value).text);
    table_cell(table, "%s", amount_share(value, report->functions.totals[report->weight]).text);
}

static void add_further(struct table *table, const struct column *column, const struct function_cost *cost)
{
    uint64_t value = (column->part == TOTAL ? cost->total : cost->self)[column->weight];
    if (column->part == CALLS && value != cost->primitive_calls)
        table_cell(table, "%s/%s", amount_of(WEIGHT_CALLS, value).text,
                   amount_of(WEIGHT_CALLS, cost->primitive_calls).text);
    else
        table_cell(table, "%s", amount_of(column->weight, value).text);
}

static void write_rows(const struct text_report *report, const struct function_table *functions,
                       const uint32_t *ranking)
{
    bool by_line = report->options->rows == ROWS_LINES;
    column_list further = further_columns(report);
    CLEANUP(table_deinit) struct table table = {0};
    static const char *const headings[] = {"Self", "%", "Total", "%"};
    for (size_t index = 0; index < ARRAY_LENGTH(headings); index++)
        table_column(&table, TABLE_RIGHT, "%s", headings[index]);
    VEC_EACH (column, &further) table_column(&table, TABLE_RIGHT, "%s", column->heading);
    table_column(&table, TABLE_LEFT, by_line ? "Line" : "Function");
    table_column(&table, TABLE_LEFT, "Source");
    for (size_t place = 0; place < MIN(functions->rows.count, report->limit); place++) {
        const struct function *function = &functions->rows.items[ranking[place]];
        if (!function->cost.total[report->weight]) break;
        add_share(&table, report, function->cost.self[report->weight]);
        add_share(&table, report, function->cost.total[report->weight]);
        VEC_EACH (column, &further) add_further(&table, column, &function->cost);
        AUTO_FREE char *label = (by_line ? text_line_label : text_function_label)(report, function->frame);
        table_cell(&table, "%s", label);
        table_cell(&table, "%s", by_line ? text_source(report, function->frame) : "");
    }
    text_section(report, &table, "%s by %s", by_line ? "Lines" : "Functions", amount_subject(report->weight));
    VEC_FREE(&further);
}

void text_functions(const struct text_report *report)
{
    if (report->options->rows != ROWS_LINES) {
        write_rows(report, &report->functions, report->ranking);
        return;
    }
    CLEANUP(function_table_deinit) struct function_table lines;
    function_table_init(&lines, report->profile, (struct function_options){.by_line = true});
    AUTO_FREE uint32_t *ranking = function_table_ranking(&lines, report->weight);
    write_rows(report, &lines, ranking);
}
