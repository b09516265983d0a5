/* A table in plain text. Columns are as wide as their widest cell, and one in which every cell is empty is left out. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "util/libc.h"
#include "util/vec.h"

enum table_align {
    TABLE_RIGHT,
    TABLE_LEFT,
};

struct table_column {
    char *heading;
    enum table_align align;
    size_t width;
};

/* All zeros is the empty table. Add the columns, then the cells row by row. */
struct table {
    VEC(struct table_column) columns;
    VEC(char *) cells;
};

void table_deinit(struct table *table);

void table_column(struct table *table, enum table_align align, const char *format, ...) PRINTF_FORMAT(3, 4);
/* The headings end with NULL. */
void table_columns(struct table *table, enum table_align align, ...) __attribute__((sentinel));
void table_cell(struct table *table, const char *format, ...) PRINTF_FORMAT(2, 3);
/* Adds empty cells until the next one is in this column, counted from 0. */
void table_skip_to(struct table *table, size_t column);
/* Ends the row with empty cells. At the start of a row, it makes an empty line. */
void table_end_row(struct table *table);

void table_write(FILE *out, const struct table *table);
