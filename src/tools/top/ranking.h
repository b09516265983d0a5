/* Adding up the time of stacks by function or line, in one walk over the tree of stacks whatever their depth. */
#pragma once

#include "tools/top/rows.h"

enum grouping {
    GROUP_FUNCTIONS,
    GROUP_LINES,
    /* These are about one function. */
    GROUP_ITSELF,
    GROUP_ITS_CALLERS, /* its time, by who called it */
    GROUP_ITS_CALLEES,
    GROUP_ITS_LINES,
};

struct ranking {
    const struct profile *profile;
    struct ranked_stack *stacks;
};

/* Valid until the profile grows. */
void ranking_init(struct ranking *ranking, const struct tally *tally, struct scope scope, enum counting counting);
void ranking_deinit(struct ranking *ranking);

/*
 * Appends rows without labels, in no order. A sample counts once in a row, however often its stack recurses there.
 * Time spent waiting is the own time of the function that waits. `subject` is any frame of the function in question.
 */
void ranking_group(const struct ranking *ranking, enum grouping grouping, uint32_t subject, row_list *rows);
