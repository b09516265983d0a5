/* The names that a JIT compiler publishes in /tmp/perf-PID.map, a line each: START SIZE NAME, in hexadecimal. */
#pragma once

#include <stdint.h>

#include "platform/ids.h"

struct perf_map;

struct perf_map *perf_map_create(process_id pid);
void perf_map_destroy(struct perf_map *map);

/*
 * Reads what the file has gained, and gives the latest name for `address`, which lives as long as the map. NULL if it
 * has none, or may still have had another at `time`, which is on the monotonic clock, or 0 for now.
 */
const char *perf_map_find(struct perf_map *map, uint64_t address, int64_t time);
