/* The options of `pyprof top`. */
#pragma once

#include "cli/sampling_options.h"
#include "session/output_set.h"

struct top_options {
    struct sampling_options sampling;
    struct invocation invocation;
    int64_t delay;
    bool full_filenames, keeps_arguments;
};

enum flags_result top_options_parse(struct top_options *options, int argc, char **argv, struct error *error);
