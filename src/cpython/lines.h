/* From an instruction to its source line. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "pyprof/layout.h"

struct line_table {
    const uint8_t *bytes;
    size_t size;
    int32_t first_line;
    enum line_format format;
};

/* What the frame's f_lineno would be, or 0 for None. `instruction` is as the frame walk gives it. */
int32_t line_table_find(const struct line_table *table, int32_t instruction);
