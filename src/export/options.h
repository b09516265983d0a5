/* What the user can choose about an export. */
#pragma once

#include "profile/label.h"

/* What a table has a row for. */
enum export_rows {
    ROWS_FUNCTIONS,
    ROWS_LINES,
    ROWS_TREE,
};

struct diff;

struct export_options {
    struct label_style labels;
    enum weight weight;
    bool weight_chosen; /* if false, export_cost() ignores `weight` */
    bool threads;       /* a frame for the thread at the root of each stack */
    bool processes;     /* and before that, one for its process and for each ancestor */
    bool callers;       /* stacks run from the function that was measured to its callers */
    enum export_rows rows;
    uint32_t limit;          /* the most rows that a table shows; 0 leaves that to the format */
    const char *title;       /* any bytes */
    const struct diff *diff; /* only for the formats of diff/diff.h */
};
