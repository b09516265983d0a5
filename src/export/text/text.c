/* The report in plain text. */
#include <stdarg.h>
#include <string.h>

#include "export/text/sections.h"
#include "util/alloc.h"

enum {
    USUAL_LIMIT = 25
};

static void (*const sections[])(const struct text_report *report) = {
    text_heading,
    text_functions,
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

const char *text_source(const struct text_report *report, const struct frame *frame)
{
    const char *text = profile_source(report->profile, frame->file, frame->line);
    return text ? text + strspn(text, " ") : "";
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
    for (size_t index = 0; index < ARRAY_LENGTH(sections); index++) sections[index](&report);
    function_table_deinit(&report.functions);
    free(report.ranking);
}
