/* The text report is a series of sections. A new one is a file here, and a row in text.c. */
#pragma once

#include "export/formats.h"
#include "export/text/table.h"
#include "profile/amount.h"
#include "profile/functions.h"
#include "util/libc.h"

struct text_report {
    FILE *out;
    const struct profile *profile;
    const struct export_options *options;
    enum weight weight;                      /* what tables rank by */
    size_t limit;                            /* the most rows in the main table; never 0 */
    struct function_table functions;         /* by function; with edges if the profile counts calls */
    uint32_t *ranking;                       /* its rows, by their self weight */
    const struct function_table *main_table; /* the same two, or by line if the options ask for that */
    const uint32_t *main_ranking;
};

/* A section writes nothing for a profile that it has nothing to say about. */
void text_heading(const struct text_report *report);
void text_leaks(const struct text_report *report);
void text_functions(const struct text_report *report);
void text_tree(const struct text_report *report);
void text_callers(const struct text_report *report);
void text_calls(const struct text_report *report);
void text_native(const struct text_report *report);
void text_ranks(const struct text_report *report);

/* Writes an empty line, the title and the table, unless the table has no rows. */
void text_section(const struct text_report *report, const struct table *table, const char *format, ...)
    PRINTF_FORMAT(3, 4);
/* Adds two cells: an amount of the report's weight, and its share of the whole. */
void text_add_share(struct table *table, const struct text_report *report, uint64_t value);
/* Adds a cell with the count of calls: `all/primitive` where those differ. */
void text_add_calls(struct table *table, const struct function_cost *cost);
/* The row limit for a list that normally has `usual` rows. A --limit above the default raises it too. */
size_t text_most_rows(const struct text_report *report, size_t usual);
/* Whether a row is too light to show. With a --limit above the default, only a row without weight is. */
bool text_is_minor(const struct text_report *report, uint64_t value);
/* `name (file:line)` with the line where the function starts, or where the frame is. On the heap. */
char *text_function_label(const struct text_report *report, const struct frame *frame);
char *text_line_label(const struct text_report *report, const struct frame *frame);
