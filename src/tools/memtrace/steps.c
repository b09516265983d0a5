#include "tools/memtrace/steps.h"

enum {
    LARGEST_ACCESS = 4096,
    LARGEST_FETCH = 32,
};

bool step_is_valid(const struct trace_step *step)
{
    return step->kind < TRACE_KIND_COUNT && step->size &&
           step->size <= (step->kind == TRACE_FETCH ? LARGEST_FETCH : LARGEST_ACCESS);
}

void step_table_deinit(struct step_table *table)
{
    VEC_FREE(&table->steps);
    VEC_FREE(&table->blocks);
}
