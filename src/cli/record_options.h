/* The options of `pyprof record`. */
#pragma once

#include "cli/output_options.h"
#include "cli/sampling_options.h"

struct record_options {
    struct sampling_options sampling;
    struct output_set outputs;
    weight_set weights;
    int64_t rotation;              /* the period, or 0 */
    bool only_records, can_rotate; /* of the outputs: all are recordings; none is stdout */
    bool keep_running, captures_output, hides_progress, controlled;
};

enum flags_result record_options_parse(struct record_options *options, int argc, char **argv, struct error *error);
void record_options_deinit(struct record_options *options);
