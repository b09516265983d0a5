/* What is on each page. */
#pragma once

#include "tools/top/view.h"

/* Appends the rows of the page that the view is on. */
void pages_build(struct view *view);

/* The title of a column of numbers, or with COLUMN_COUNT that of the labels. */
const char *pages_title(const struct view *view, enum column column);
