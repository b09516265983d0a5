/* pyprof's side of the calls agent: it monitors each process, and adds what the agent recorded to a profile. */
#pragma once

#include "tools/calls/tree_reader.h"

#define CALLS_WEIGHTS \
    (WEIGHT_BIT(WEIGHT_CALLS) | WEIGHT_BIT(WEIGHT_RESUMPTIONS) | WEIGHT_BIT(WEIGHT_CPU) | WEIGHT_BIT(WEIGHT_WALL))

struct calls_collector {
    struct profile *profile;
    struct calls_settings settings;

    struct tree_output output;
    struct page_cache pages;
    struct map processes; /* by pid: one more than the id in the profile */
};

/* Sets the profile's weights, and returns a plan whose context is the collector. Set the first two members before. */
struct agent_plan calls_collector_init(struct calls_collector *collector);
/* Call once the last process is gone, and before the profile is read. */
void calls_collector_finish(struct calls_collector *collector);
void calls_collector_deinit(struct calls_collector *collector);
