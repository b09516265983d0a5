#include "trace/steps.h"

enum {
    LARGEST_ACCESS = 1 << 16
};

bool step_is_valid(const struct trace_step *step)
{
    return step->kind < TRACE_KIND_COUNT && step->size && step->size <= LARGEST_ACCESS;
}

void step_table_deinit(struct step_table *table)
{
    VEC_FREE(&table->steps);
    VEC_FREE(&table->blocks);
}
