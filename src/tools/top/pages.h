/* What is on each page. */
#pragma once

#include "tools/top/view.h"

/* Works out the view's header and rows from the tally, in time proportional to the distinct stacks. */
void pages_rebuild(struct view *view);

/* The title of a column of numbers, or with COLUMN_COUNT that of the labels. */
const char *pages_title(const struct view *view, enum column column);
