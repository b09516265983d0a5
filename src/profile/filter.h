/* Which part of a profile to look at. All zeros selects everything. */
#pragma once

#include "profile/profile.h"

/* Patterns with the shell's wildcards. A match with any one of them is enough. */
typedef VEC(const char *) pattern_list;

struct filter {
    pattern_list threads;   /* by name or id */
    pattern_list processes; /* by command line or id */
    pattern_list ranks;
    pattern_list only, excluded; /* stacks, by a function or its file */
    uint64_t from, to;           /* nanoseconds; `to` is 0 for the end */
    bool hides_native;
    bool hides_comprehensions; /* only CPython before 3.12 gives them frames */
};

void filter_deinit(struct filter *filter);

bool filter_drops_samples(const struct filter *filter);
bool filter_takes_process(const struct filter *filter, const struct profile_process *process);
bool filter_takes_thread(const struct filter *filter, const struct profile_thread *thread);
bool filter_hides_frame(const struct filter *filter, const struct frame *frame);
bool filter_names_frame(const pattern_list *patterns, const struct frame *frame);
