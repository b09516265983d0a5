/* The hot native functions and their lines, each under the line of Python that led to it. */
#include <inttypes.h>

#include "export/text/outline.h"
#include "export/text/sections.h"
#include "util/alloc.h"

/* The outline's depths. Their keys are a frame or NO_CALLER, a row of the function table, and a line. */
enum {
    CALLER = 1,
    FUNCTION,
    LINE,
};

enum {
    NO_CALLER = UINT32_MAX,
    USUAL_CALLERS = 10,
    USUAL_CHILDREN = 5,
    FEWEST_SAMPLES = 5, /* for shares that mean something */
    LABEL_COLUMN = 5,
};

/* By stack: its innermost Python frame. */
static uint32_t *python_callers(const struct profile *profile)
{
    uint32_t *callers = alloc_zeroed(profile->stacks.count, sizeof *callers);
    callers[STACK_EMPTY] = NO_CALLER;
    for (size_t id = 1; id < profile->stacks.count; id++) {
        struct stack stack = profile->stacks.items[id];
        callers[id] = profile->frames.items[stack.frame].kind == FRAME_PYTHON ? stack.frame : callers[stack.parent];
    }
    return callers;
}

static void build_outline(struct outline *outline, const struct text_report *report)
{
    const struct profile *profile = report->profile;
    AUTO_FREE uint32_t *callers = python_callers(profile);
    VEC_EACH (entry, &profile->entries) {
        if (entry->stack == STACK_EMPTY) continue;
        uint32_t id = profile->stacks.items[entry->stack].frame;
        const struct frame *frame = &profile->frames.items[id];
        if (frame->kind != FRAME_NATIVE) continue;
        uint32_t node = outline_add(outline, OUTLINE_ROOT, callers[entry->stack], entry->weights);
        node = outline_add(outline, node, report->functions.row_of_frame[id], entry->weights);
        if (frame->line > 0 && *frame->file) outline_add(outline, node, (uint32_t)frame->line, entry->weights);
    }
    outline_sort(outline, report->weight);
}

/* If no instruction was decoded, the cells stay empty: 0% would be a false claim about the code. */
static void add_instruction_kinds(struct table *table, const uint64_t *weights)
{
    if (!weights[WEIGHT_VECTOR] && !weights[WEIGHT_SCALAR] && !weights[WEIGHT_MEMORY]) return;
    for (enum weight kind = WEIGHT_VECTOR; kind <= WEIGHT_MEMORY; kind++)
        table_cell(table, "%.0f%%", 100 * (double)weights[kind] / (double)weights[WEIGHT_SAMPLES]);
}

static char *describe(const struct text_report *report, const struct outline *outline, const struct outline_node *node)
{
    if (node->depth == CALLER && node->key == NO_CALLER) return alloc_string("[no Python caller]");
    if (node->depth == CALLER) return text_line_label(report, &report->profile->frames.items[node->key]);
    if (node->depth == FUNCTION) return text_function_label(report, report->functions.rows.items[node->key].frame);
    struct frame frame = *report->functions.rows.items[outline->nodes.items[node->parent].key].frame;
    frame.line = (int32_t)node->key;
    const char *source = export_source(report->profile, &frame), *file = place_of(&frame, report->options->labels).file;
    return alloc_printf("%s:%" PRId32 "%s%s", file, frame.line, *source ? "  " : "", source);
}

/* A caller is judged by its heaviest function, because its weight can be spread over many minor ones. */
static bool is_shown(const struct text_report *report, const struct outline *outline, const struct outline_node *node)
{
    size_t most = text_most_rows(report, node->depth == CALLER ? USUAL_CALLERS : USUAL_CHILDREN);
    const struct outline_node *judged = node->depth == CALLER ? &outline->nodes.items[node->first_child] : node;
    return node->place < most && !text_is_minor(report, judged->weights[report->weight]);
}

void text_native(const struct text_report *report)
{
    CLEANUP(outline_deinit) struct outline outline;
    outline_init(&outline);
    build_outline(&outline, report);
    CLEANUP(table_deinit) struct table table = {0};
    table_columns(&table, TABLE_RIGHT, "Self", "%", "Vector", "Scalar", "Load/store", NULL);
    table_column(&table, TABLE_LEFT, "Python caller, native function, line");
    bool shown = true;
    for (const struct outline_node *node = NULL; (node = outline_next(&outline, node, shown));) {
        shown = is_shown(report, &outline, node);
        if (!shown) continue;
        AUTO_FREE char *text = describe(report, &outline, node);
        text_add_share(&table, report, node->weights[report->weight]);
        if (node->depth != CALLER && node->weights[WEIGHT_SAMPLES] >= FEWEST_SAMPLES)
            add_instruction_kinds(&table, node->weights);
        table_skip_to(&table, LABEL_COLUMN);
        table_cell(&table, "%*s%s", 2 * (int)(node->depth - CALLER), "", text);
    }
    text_section(report, &table, "Native code by %s", weight_subject(report->weight));
}
