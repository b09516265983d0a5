/* With `callers`: each hot function, and the chains of calls that lead to its self weight. */
#include "export/text/outline.h"
#include "export/text/sections.h"
#include "util/alloc.h"

enum {
    USUAL_FUNCTIONS = 10,
    LONGEST_CHAIN = 8,
    MINOR_PARTS = 20, /* of the function's self weight */
};

/* The outline's keys are positions in the main ranking at the top level, and frames below it. */
static void build_outline(struct outline *outline, const struct text_report *report)
{
    const struct function_table *table = report->main_table;
    const struct stack *stacks = report->profile->stacks.items;
    AUTO_FREE uint32_t *place_of_row = alloc_zeroed(table->rows.count, sizeof *place_of_row);
    for (uint32_t place = 0; place < table->rows.count; place++) place_of_row[report->main_ranking[place]] = place;
    VEC_EACH (entry, &report->profile->entries) {
        if (entry->stack == STACK_EMPTY || !entry->weights[report->weight]) continue;
        uint32_t place = place_of_row[table->row_of_frame[stacks[entry->stack].frame]];
        if (place >= text_most_rows(report, USUAL_FUNCTIONS)) continue;
        uint32_t node = outline_add(outline, OUTLINE_ROOT, place, entry->weights), stack = stacks[entry->stack].parent;
        for (int length = 0; stack != STACK_EMPTY && length < LONGEST_CHAIN; length++, stack = stacks[stack].parent)
            node = outline_add(outline, node, stacks[stack].frame, entry->weights);
    }
    outline_sort(outline, report->weight);
}

static void add_function(struct table *table, const struct text_report *report, const struct outline_node *node)
{
    const struct frame *frame = report->main_table->rows.items[report->main_ranking[node->key]].frame;
    AUTO_FREE char *label =
        (report->options->rows == ROWS_LINES ? text_line_label : text_function_label)(report, frame);
    if (node->place) table_end_row(table);
    text_add_share(table, report, node->weights[report->weight]);
    table_cell(table, "%s", label);
}

static void add_caller(struct table *table, const struct text_report *report, const struct outline_node *node)
{
    AUTO_FREE char *label = text_line_label(report, &report->profile->frames.items[node->key]);
    text_add_share(table, report, node->weights[report->weight]);
    table_cell(table, "%*s← %s", 2 * (int)(node->depth - 2), "", label);
}

void text_callers(const struct text_report *report)
{
    if (!report->options->callers || report->options->rows == ROWS_TREE) return;
    CLEANUP(outline_deinit) struct outline outline;
    outline_init(&outline);
    build_outline(&outline, report);
    CLEANUP(table_deinit) struct table table = {0};
    table_columns(&table, TABLE_RIGHT, "Self", "%", NULL);
    table_column(&table, TABLE_LEFT, "Function, and the lines that call it");
    uint64_t least = 0;
    bool shown = true;
    for (const struct outline_node *node = NULL; (node = outline_next(&outline, node, shown));) {
        if (node->depth == 1) least = node->weights[report->weight] / MINOR_PARTS;
        shown = node->weights[report->weight] >= least;
        if (shown) (node->depth == 1 ? add_function : add_caller)(&table, report, node);
    }
    text_section(report, &table, "Callers by %s", weight_subject(report->weight));
}
