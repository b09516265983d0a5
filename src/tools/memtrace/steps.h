/* The blocks of a trace file. The writer and the reader each keep this table, and so agree on what comes next. */
#pragma once

#include <stdbool.h>

#include "pyprof/trace.h"
#include "util/vec.h"

struct step {
    struct trace_step is;
    uint64_t address; /* the last one that it accessed; the file holds differences */
};

struct block {
    uint32_t first, count; /* among the steps */
};

struct step_table {
    VEC(struct step) steps;
    VEC(struct block) blocks;
};

bool step_is_valid(const struct trace_step *step);
void step_table_deinit(struct step_table *table);
