/* `pyprof top`: sampling a target, and showing the result live, on a screen or as plain tables. */
#pragma once

#include "session/output_set.h"
#include "session/sampling_options.h"

struct top_options {
    struct sampling_options sampling;
    struct invocation invocation;
    int64_t delay; /* nanoseconds between refreshes */
    bool full_filenames, keeps_arguments;
};

/* Prints its own messages, and returns pyprof's exit status. */
int top_run(const struct top_options *options);
