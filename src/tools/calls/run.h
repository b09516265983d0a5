/* `pyprof calls`, from start to exit status. */
#pragma once

#include "tools/agent_host/agent_run.h"
#include "tools/calls/collector.h"

struct calls_options {
    struct agent_run_options run;
    bool builtins;
    uint32_t most_stacks;
};

int calls_run(const struct calls_options *options, struct output_set *outputs);
