#include "tools/top/plain.h"

#include <stdio.h>

#include "tools/top/pages.h"
#include "util/alloc.h"

static void print_row(FILE *out, const struct view *view, const struct row *row)
{
    for (int column = 0; row_has_numbers(row) && column < COLUMN_COUNT; column++) {
        char cell[CELL_SIZE];
        row_cell(row, column, &view->tally, cell);
        fprintf(out, " %*s", CELL_WIDTH - 1, cell);
    }
    fprintf(out, "  %s\n", row->label);
}

char *plain_table(const struct view *view, size_t limit)
{
    char *table = NULL;
    size_t size;
    FILE *out = alloc_check(open_memstream(&table, &size));
    for (int line = 0; line < HEADER_LINES; line++) fprintf(out, "%s\n", view->header[line]);
    fputc('\n', out);
    for (int column = 0; column < COLUMN_COUNT; column++) fprintf(out, "%*s", CELL_WIDTH, pages_title(view, column));
    fprintf(out, "  %s\n", pages_title(view, COLUMN_COUNT));
    for (size_t i = 0; i < view->rows.count && i < limit; i++) print_row(out, view, &view->rows.items[i]);
    if (view->rows.count > limit)
        fprintf(out, "%*s  and %zu more\n", COLUMN_COUNT * CELL_WIDTH, "", view->rows.count - limit);
    fputc('\n', out);
    fclose(out);
    return alloc_check(table);
}
