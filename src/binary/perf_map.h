/* The names that a JIT compiler publishes in /tmp/perf-PID.map, one to a line: START SIZE NAME, in hexadecimal. */
#pragma once

#include <stdint.h>

#include "platform/ids.h"

struct perf_map;

struct perf_map *perf_map_create(process_id pid);
void perf_map_destroy(struct perf_map *map);

/*
 * Reads the file's new lines, and returns the latest name for `address`, which lives as long as the map. NULL if there
 * is none, or if the address may still have had another name at `time` (on the monotonic clock; 0 means now).
 */
const char *perf_map_find(struct perf_map *map, uint64_t address, int64_t time);
