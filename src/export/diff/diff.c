#include "export/diff/diff.h"

#include <inttypes.h>
#include <string.h>

#include "export/csv.h"
#include "export/formats.h"
#include "export/text/table.h"
#include "util/alloc.h"

enum {
    USUAL_ROWS = 25
};

/* `+1.20 s` or `-3`; with `~` before it if it is noise. */
static void add_gap(struct table *table, const struct diff *diff, struct change change)
{
    bool grew = change.after > change.before;
    const char *sign = grew ? "+" : change.after < change.before ? "-" : "";
    uint64_t gap = grew ? change.after - change.before : change.before - change.after;
    table_cell(table, "%s%s%s", change.noise ? "~ " : "", sign, amount_of(diff->weight, gap).text);
}

char *diff_describe(const struct diff *diff, struct change change)
{
    AUTO_FREE char *growth = !change.before
                                 ? alloc_string(change.after ? "new" : "no change")
                                 : alloc_printf("%+.1f%%", 100 * ((double)change.after / (double)change.before - 1));
    return alloc_printf("%s → %s (%s%s)", amount_of(diff->weight, change.before).text,
                        amount_of(diff->weight, change.after).text, growth,
                        change.noise ? ", within sampling noise" : "");
}

static void add_ratio(struct table *table, struct change change)
{
    if (!change.before || !change.after)
        table_cell(table, "%s%s", change.noise ? "~ " : "", change.after ? "new" : "gone");
    else
        table_cell(table, "%s%.2f", change.noise ? "~ " : "", (double)change.after / (double)change.before);
}

static void add_row(struct table *table, const struct diff_row *row, const struct export_options *options)
{
    const struct diff *diff = options->diff;
    table_cell(table, "%s", amount_of(diff->weight, row->self.before).text);
    table_cell(table, "%s", amount_of(diff->weight, row->self.after).text);
    add_gap(table, diff, row->self);
    table_cell(table, "%s", amount_of(diff->weight, row->total.before).text);
    table_cell(table, "%s", amount_of(diff->weight, row->total.after).text);
    add_ratio(table, row->total);
    AUTO_FREE char *label = label_frame(row->frame, options->labels);
    table_cell(table, "%s", label);
}

static void write_footnotes(FILE *out, const struct diff *diff, size_t shown)
{
    fputs("\nSelf is a function's own; total and ratio include what it calls.\n", out);
    if (shown < diff->rows.count)
        fprintf(out, "%zu more changed less; --limit shows them.\n", diff->rows.count - shown);
    if (diff->scale != 1) fprintf(out, "The amounts before are scaled by %.3g, to the same total.\n", diff->scale);
    if (diff->sampled)
        fputs("~ marks a difference within sampling noise; longer runs or a higher --rate narrow that.\n", out);
    else if (weight_unit(diff->weight) == UNIT_NANOSECONDS)
        fputs("These profiles do not both count samples, so noise is not marked.\n", out);
    VEC_EACH (note, &diff->before->notes) fprintf(out, "Before: %s\n", *note);
    VEC_EACH (note, &diff->after->notes) fprintf(out, "After: %s\n", *note);
}

static void write_text(FILE *out, const struct profile *after, const struct export_options *options)
{
    const struct diff *diff = options->diff;
    AUTO_FREE char *whole = diff_describe(diff, diff->whole);
    fprintf(out, "Before: %s\nAfter:  %s\nAll %s: %s\n\n", diff->before->title, after->title,
            weight_subject(diff->weight), whole);

    CLEANUP(table_deinit) struct table table = {0};
    table_columns(&table, TABLE_RIGHT, "Self before", "after", "change", "Total before", "after", "ratio", NULL);
    table_column(&table, TABLE_LEFT, "Function");
    size_t shown = 0;
    for (; shown < diff->rows.count && shown < (options->limit ? options->limit : USUAL_ROWS); shown++)
        add_row(&table, &diff->rows.items[shown], options);
    table_write(out, &table);
    write_footnotes(out, diff, shown);
}

static void write_csv(FILE *out, const struct profile *after, const struct export_options *options)
{
    (void)after;
    const struct diff *diff = options->diff;
    fputs("function,file,weight,self_before,self_after,self_noise,total_before,total_after,total_noise\r\n", out);
    for (size_t i = 0; i < diff->rows.count && (!options->limit || i < options->limit); i++) {
        const struct diff_row *row = &diff->rows.items[i];
        csv_write_text(out, row->frame->name);
        fputc(',', out);
        csv_write_text(out, place_of(row->frame, options->labels).file);
        fprintf(out, ",%s,%" PRIu64 ",%" PRIu64 ",%d,%" PRIu64 ",%" PRIu64 ",%d\r\n", weight_name(diff->weight),
                row->self.before, row->self.after, row->self.noise, row->total.before, row->total.after,
                row->total.noise);
    }
}

const struct export_format *diff_format_for(const struct export_format *format)
{
    static const struct export_format formats[] = {
        {.name = "text", .extension = "", .write = write_text},
        {.name = "csv", .extension = ".csv", .write = write_csv},
        {.name = "flamegraph", .extension = ".svg", .write = flamegraph_write},
    };
    const char *name = strcmp(format->extension, ".txt") == 0 ? "text" : format->name;
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++)
        if (strcmp(name, formats[i].name) == 0) return &formats[i];
    return NULL;
}
