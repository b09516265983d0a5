/* The view as plain text, for pipes, files and what stays on the terminal. */
#pragma once

#include "tools/top/view.h"

/* The header, the first `limit` rows and an empty line, on the heap. */
char *plain_table(const struct view *view, size_t limit);
