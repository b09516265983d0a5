/* The view as plain text, for pipes, files and what stays on the terminal. */
#pragma once

#include <stdio.h>

#include "top/view.h"

/* Prints the header, the first `limit` rows and an empty line. Returns false, with errno, if that fails. */
bool plain_print(FILE *out, const struct view *view, size_t limit);
