#include "export/text/table.h"

#include <stdarg.h>
#include <stdint.h>
#include <unistr.h>
#include <uniwidth.h>

#include "util/alloc.h"
#include "util/macros.h"

enum {
    GUTTER = 2,
    WIDEST = 56, /* a longer cell shifts the rest of its own row, and does not widen the column */
};

void table_deinit(struct table *table)
{
    VEC_EACH (column, &table->columns) free(column->heading);
    VEC_EACH (cell, &table->cells) free(*cell);
    VEC_FREE(&table->columns);
    VEC_FREE(&table->cells);
}

static size_t width_of(const char *text)
{
    return (size_t)u8_strwidth((const uint8_t *)text, "UTF-8");
}

void table_column(struct table *table, enum table_align align, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    VEC_PUSH(&table->columns, (struct table_column){.heading = alloc_vprintf(format, arguments), .align = align});
    va_end(arguments);
}

void table_columns(struct table *table, enum table_align align, ...)
{
    va_list headings;
    va_start(headings, align);
    for (const char *heading; (heading = va_arg(headings, const char *));) table_column(table, align, "%s", heading);
    va_end(headings);
}

static size_t next_column(const struct table *table)
{
    return table->cells.count % table->columns.count;
}

void table_cell(struct table *table, const char *format, ...)
{
    struct table_column *column = &table->columns.items[next_column(table)];
    va_list arguments;
    va_start(arguments, format);
    VEC_PUSH(&table->cells, alloc_vprintf(format, arguments));
    va_end(arguments);
    size_t width = MIN(width_of(VEC_LAST(&table->cells)), WIDEST);
    if (width > column->width) column->width = MAX(width, width_of(column->heading));
}

void table_skip_to(struct table *table, size_t column)
{
    while (next_column(table) != column) table_cell(table, "%s", "");
}

void table_end_row(struct table *table)
{
    table_cell(table, "%s", "");
    table_skip_to(table, 0);
}

/* With NULL for `cells`, the headings. Spaces wait in `owed` until text follows, so no line ends in one. */
static void write_row(FILE *out, const struct table *table, char *const *cells)
{
    size_t owed = 0;
    VEC_EACH (column, &table->columns) {
        if (!column->width) continue;
        const char *text = cells ? cells[column - table->columns.items] : column->heading;
        size_t padding = column->width - MIN(width_of(text), column->width);
        owed += GUTTER + (column->align == TABLE_RIGHT ? padding : 0);
        if (*text) fprintf(out, "%*s%s", (int)EXCHANGE(owed, 0), "", text);
        if (column->align == TABLE_LEFT) owed += padding;
    }
    fputc('\n', out);
}

void table_write(FILE *out, const struct table *table)
{
    write_row(out, table, NULL);
    for (size_t first = 0; first < table->cells.count; first += table->columns.count)
        write_row(out, table, &table->cells.items[first]);
}
