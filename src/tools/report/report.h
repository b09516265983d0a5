/* `pyprof report`, `merge` and `diff`: reading stored profiles, and writing the result. */
#pragma once

#include "import/input_set.h"
#include "session/output_set.h"

#define REPORT_DIFF_NEEDS_FILES \
    "name two files, BEFORE and AFTER, or one with two counts for each stack; `pyprof merge` makes one of many"

/* Each returns pyprof's exit status, and sets `error` if there is a message still to print. */

/* With `merges`, an output that loses nothing may replace one of the inputs. */
int report_run(struct input_set inputs, struct output_set *outputs, bool merges, struct error *error);

struct report_diff_options {
    double limit;    /* fail on growth of more than this percentage of the whole */
    bool normalises; /* as for diff_init() */
};

int report_diff(struct input_set inputs, struct output_set *outputs, struct report_diff_options options,
                struct error *error);
