/* The options of `pyprof record`. */
#pragma once

#include "cli/output.h"
#include "cli/sampling_options.h"

struct record_options {
    struct sampling_options sampling;
    struct export_options export;
    VEC(struct output) outputs;
    bool needs_timeline, keep_running, captures_output, hides_progress;

    /* As given; parsing turns them into the above. */
    const struct export_format *format;
    bool function, nolineno;
    char *default_output;
};

enum flags_result record_options_parse(struct record_options *options, int argc, char **argv, struct error *error);
void record_options_deinit(struct record_options *options);
