#include "tools/top/rows.h"

#include <stdio.h>
#include <string.h>

#include "util/alloc.h"

void rows_clear(row_list *rows)
{
    VEC_EACH (row, rows) free(row->label);
    rows->count = 0;
}

static uint64_t value_of(const struct row *row, enum column column)
{
    const uint64_t values[COLUMN_COUNT] = {row->own.recent, row->total.recent, row->own.sum, row->total.sum};
    return values[column];
}

static int compare(const void *a, const void *b, void *first)
{
    const enum column order[] = {*(enum column *)first, COLUMN_TOTAL_TIME, COLUMN_OWN_TIME};
    for (size_t i = 0; i < ARRAY_LENGTH(order); i++) {
        uint64_t left = value_of(a, order[i]), right = value_of(b, order[i]);
        if (left != right) return left < right ? 1 : -1;
    }
    return strcmp(((const struct row *)a)->label, ((const struct row *)b)->label);
}

void rows_sort(row_list *rows, size_t from, enum column column)
{
    if (rows->count > from) qsort_r(rows->items + from, rows->count - from, sizeof *rows->items, compare, &column);
}

bool row_has_numbers(const struct row *row)
{
    return row->kind == ROW_FRAME || row->kind == ROW_SCOPE;
}

void row_cell(const struct row *row, enum column column, const struct tally *tally, char cell[CELL_SIZE])
{
    uint64_t value = value_of(row, column);
    double seconds = (double)value / 1e9;
    if (column == COLUMN_OWN_PERCENT || column == COLUMN_TOTAL_PERCENT)
        snprintf(cell, CELL_SIZE, "%.2f%%", tally_percent(tally, value));
    else
        snprintf(cell, CELL_SIZE, "%.*fs", seconds < 10000 ? 2 : 0, seconds);
}
