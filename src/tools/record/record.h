/* `pyprof record`: sampling a target, and writing the output files, rotated if that was asked for. */
#pragma once

#include "session/output_set.h"
#include "session/sampling_options.h"

struct record_options {
    struct sampling_options sampling;
    struct output_set *outputs;
    weight_set weights;
    int64_t rotation;  /* nanoseconds between rotations, or 0 */
    bool only_records; /* every output is a recording */
    bool can_rotate;   /* no output is stdout */
    bool keep_running, captures_output, hides_progress, controlled;
};

/* Prints its own messages, and returns pyprof's exit status. */
int record_run(struct record_options *options);
