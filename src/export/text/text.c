/* The report in plain text. */
#include <stdarg.h>

#include "export/text/sections.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    USUAL_LIMIT = 25,
    MINOR_PARTS = 200, /* a row is minor below the total divided by this */
};

static void (*const sections[])(const struct text_report *report) = {
    text_heading, text_leaks, text_functions, text_tree, text_callers, text_calls, text_native, text_ranks,
};

void text_section(const struct text_report *report, const struct table *table, const char *format, ...)
{
    if (!table->cells.count) return;
    va_list arguments;
    va_start(arguments, format);
    fputc('\n', report->out);
    vfprintf(report->out, format, arguments);
    fputc('\n', report->out);
    va_end(arguments);
    table_write(report->out, table);
}

void text_add_share(struct table *table, const struct text_report *report, uint64_t value)
{
    table_cell(table, "%s", amount_of(report->weight, value).text);
    table_cell(table, "%s", amount_share(value, report->functions.totals[report->weight]).text);
}

void text_add_calls(struct table *table, const struct function_cost *cost)
{
    struct amount calls = amount_of(WEIGHT_CALLS, cost->self[WEIGHT_CALLS]);
    if (cost->self[WEIGHT_CALLS] == cost->primitive_calls)
        table_cell(table, "%s", calls.text);
    else
        table_cell(table, "%s/%s", calls.text, amount_of(WEIGHT_CALLS, cost->primitive_calls).text);
}

size_t text_most_rows(const struct text_report *report, size_t usual)
{
    return report->limit > USUAL_LIMIT ? report->limit : MIN(report->limit, usual);
}

bool text_is_minor(const struct text_report *report, uint64_t value)
{
    return !value || (report->limit <= USUAL_LIMIT && value < report->functions.totals[report->weight] / MINOR_PARTS);
}

char *text_function_label(const struct text_report *report, const struct frame *frame)
{
    struct label_style style = report->options->labels;
    if (style.line != LABEL_NO_LINE) style.line = LABEL_FIRST_LINE;
    return label_frame(frame, style);
}

char *text_line_label(const struct text_report *report, const struct frame *frame)
{
    return label_frame(frame, (struct label_style){LABEL_CURRENT_LINE, report->options->labels.full_filenames});
}

static void write_sections(struct text_report report)
{
    bool by_line = report.options->rows == ROWS_LINES;
    CLEANUP(function_table_deinit) struct function_table lines = {0};
    if (by_line) function_table_init(&lines, report.profile, (struct function_options){.by_line = true});
    AUTO_FREE uint32_t *line_ranking = function_table_ranking(&lines, report.weight);
    report.main_table = by_line ? &lines : &report.functions;
    report.main_ranking = by_line ? line_ranking : report.ranking;
    for (size_t index = 0; index < ARRAY_LENGTH(sections); index++) sections[index](&report);
}

void text_write(FILE *out, const struct profile *profile, const struct export_options *options)
{
    struct text_report report = {
        .out = out,
        .profile = profile,
        .options = options,
        .weight = export_cost(profile, options),
        .limit = options->limit ? options->limit : USUAL_LIMIT,
    };
    struct function_options wanted = {.edges = profile_has(profile, WEIGHT_CALLS) ? EDGES_BY_FUNCTION : EDGES_NONE};
    function_table_init(&report.functions, profile, wanted);
    report.ranking = function_table_ranking(&report.functions, report.weight);
    write_sections(report);
    function_table_deinit(&report.functions);
    free(report.ranking);
}
