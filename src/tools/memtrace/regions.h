/* Which region each address of a process is in. All zeros is the map in which everything is heap. */
#pragma once

#include "pyprof/trace.h"
#include "util/vec.h"

/* A region reaches from its start to the next one's. */
struct region_start {
    uint64_t address;
    enum trace_region region;
};

struct regions {
    VEC(struct region_start) starts; /* in order of address; neighbours differ */
};

void regions_set(struct regions *regions, const struct trace_span *span);
/* The stretch of one region that holds the address. */
struct trace_span regions_find(const struct regions *regions, uint64_t address);
