/* The heaviest part of the call tree, in place of the main table. */
#include <inttypes.h>

#include "export/text/outline.h"
#include "export/text/sections.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    USUAL_ROWS = 200,
    DEEPEST_INDENT = 30, /* a deeper row shows its depth as a number */
};

struct candidate {
    uint64_t total;
    uint32_t node;
};

/* A parent weighs at least as much as its child and has the smaller number, so it comes first. */
static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->node, b->node);
}

/* The outline's keys are the tree's nodes. */
static void choose_nodes(struct outline *outline, const struct text_report *report, const struct call_tree *tree)
{
    AUTO_FREE struct candidate *candidates = alloc_zeroed(tree->nodes.count, sizeof *candidates);
    size_t count = 0;
    for (uint32_t node = 1; node < tree->nodes.count; node++)
        if (!text_is_minor(report, tree->nodes.items[node].total))
            candidates[count++] = (struct candidate){tree->nodes.items[node].total, node};
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    AUTO_FREE uint32_t *chosen = alloc_zeroed(tree->nodes.count, sizeof *chosen);
    for (size_t index = 0; index < MIN(count, report->options->limit ? report->limit : USUAL_ROWS); index++) {
        uint32_t node = candidates[index].node;
        uint64_t weights[WEIGHT_COUNT] = {0};
        weights[report->weight] = candidates[index].total;
        chosen[node] = outline_add(outline, chosen[tree->nodes.items[node].parent], node, weights);
    }
    outline_sort(outline, report->weight);
}

static void add_row(struct table *table, const struct text_report *report, const struct call_node *node,
                    const char *label)
{
    text_add_share(table, report, node->total);
    table_cell(table, "%s", node->self && !report->options->callers ? amount_of(report->weight, node->self).text : "");
    if (node->depth <= DEEPEST_INDENT)
        table_cell(table, "%*s%s", 2 * (int)(node->depth - 1), "", label);
    else
        table_cell(table, "%*" PRIu32 ": %s", 2 * DEEPEST_INDENT - 2, node->depth, label);
}

void text_tree(const struct text_report *report)
{
    if (report->options->rows != ROWS_TREE) return;
    struct export_options options = *report->options;
    options.weight = report->weight;
    if (options.labels.line == LABEL_CURRENT_LINE) options.labels.line = LABEL_FIRST_LINE;
    CLEANUP(call_tree_deinit) struct call_tree tree;
    export_call_tree(&tree, report->profile, &options);
    CLEANUP(outline_deinit) struct outline outline;
    outline_init(&outline);
    choose_nodes(&outline, report, &tree);

    CLEANUP(table_deinit) struct table table = {0};
    table_columns(&table, TABLE_RIGHT, "Total", "%", "Self", NULL);
    table_column(&table, TABLE_LEFT, "Function");
    for (const struct outline_node *row = NULL; (row = outline_next(&outline, row, true));)
        add_row(&table, report, &tree.nodes.items[row->key], call_tree_label(&tree, &tree.nodes.items[row->key])->text);
    text_section(report, &table, "%s by %s", options.callers ? "Tree of callers" : "Call tree",
                 weight_subject(report->weight));
    size_t left_out = tree.nodes.count - outline.nodes.count;
    if (left_out) fprintf(report->out, "  %s more; --limit shows them\n", amount_in(UNIT_COUNT, left_out).text);
}
