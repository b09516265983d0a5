/* pyprof's side of the calls agent: it watches each process, and adds what the agent gathered there to a profile. */
#pragma once

#include "calls/namesakes.h"
#include "capture/page_cache.h"
#include "pyprof/calls.h"
#include "resolve/markers.h"
#include "resolve/python_names.h"
#include "visit/plan.h"

#define GATHERER_WEIGHTS \
    (WEIGHT_BIT(WEIGHT_CALLS) | WEIGHT_BIT(WEIGHT_RESUMPTIONS) | WEIGHT_BIT(WEIGHT_CPU) | WEIGHT_BIT(WEIGHT_WALL))

struct gatherer {
    struct profile *profile;
    struct calls_settings settings;

    struct python_names names;
    struct namesakes namesakes;
    struct markers markers;
    struct page_cache pages;
    struct map processes; /* by pid: one more than the id in the profile */
};

/* Sets the profile's weights, and returns a plan whose context is the gatherer. The first two members must be set. */
struct visit_plan gatherer_init(struct gatherer *gatherer);
/* Call once the last process is gone, and before the profile is read. */
void gatherer_finish(struct gatherer *gatherer);
void gatherer_deinit(struct gatherer *gatherer);
