/* The lines of a table, and their text. */
#pragma once

#include "tools/top/tally.h"

enum column {
    COLUMN_OWN_PERCENT,
    COLUMN_TOTAL_PERCENT,
    COLUMN_OWN_TIME,
    COLUMN_TOTAL_TIME,
    COLUMN_COUNT,
};

enum {
    CELL_WIDTH = 10,
    CELL_SIZE = 32
};

enum row_kind {
    ROW_HEADING,
    ROW_TEXT,
    ROW_FRAME, /* a function, or a line of one */
    ROW_SCOPE,
};

struct row {
    enum row_kind kind;
    uint64_t key; /* the same from one refresh to the next */
    uint32_t frame;
    struct scope scope;
    struct tallied own, total; /* of a scope: on the CPU, and holding the GIL */
    char *label;
};

typedef VEC(struct row) row_list;

void rows_clear(row_list *rows);
/* Largest first, from index `from` on. */
void rows_sort(row_list *rows, size_t from, enum column column);

bool row_has_numbers(const struct row *row);
void row_cell(const struct row *row, enum column column, const struct tally *tally, char cell[CELL_SIZE]);
