/* `pyprof heap`, from start to exit status. */
#pragma once

#include "tools/agent_host/agent_run.h"
#include "tools/heap/collector.h"

struct heap_options {
    uint64_t sample_bytes, stack_bytes;
    bool small_objects;
};

int heap_run(const struct target_options *target, const struct heap_options *options, struct output_set *outputs);
