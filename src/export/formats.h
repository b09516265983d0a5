/* The writers behind export_formats, and what they share. */
#pragma once

#include <stdio.h>

#include "export/options.h"
#include "profile/call_tree.h"
#include "profile/functions.h"

/* What a table of functions calls the weight of empty stacks. */
#define EXPORT_NO_FRAMES "[no frames]"

void callgrind_write(FILE *out, const struct profile *profile, const struct export_options *options);
void chrometrace_write(FILE *out, const struct profile *profile, const struct export_options *options);
void csv_write(FILE *out, const struct profile *profile, const struct export_options *options);
void pprof_write(FILE *out, const struct profile *profile, const struct export_options *options);
void pstats_write(FILE *out, const struct profile *profile, const struct export_options *options);
void flamegraph_write(FILE *out, const struct profile *profile, const struct export_options *options);
void html_write(FILE *out, const struct profile *profile, const struct export_options *options);
void pyprof_write(FILE *out, const struct profile *profile, const struct export_options *options);
void raw_write(FILE *out, const struct profile *profile, const struct export_options *options);
void speedscope_write(FILE *out, const struct profile *profile, const struct export_options *options);
void text_write(FILE *out, const struct profile *profile, const struct export_options *options);

/* The weight for a format that ranks functions or has a time axis: the chosen one, or else the profile's cost. */
enum weight export_cost(const struct profile *profile, const struct export_options *options);
/* Initialises `tree` as the options ask. */
void export_call_tree(struct call_tree *tree, const struct profile *profile, const struct export_options *options);
/* Whether the timeline holds all of a weight. In a merged profile, some threads may have no timeline. */
bool export_has_timeline(const struct profile *profile, enum weight weight);
/* For a format that must state a count of calls: if calls were not counted, the total allocations or samples. */
uint64_t export_calls(const struct profile *profile, const struct function_cost *cost);
/* The frame's line of source without its indentation, or "". */
const char *export_source(const struct profile *profile, const struct frame *frame);
/* `recorded for 1.20 s at 100 Hz`, or as much of that as is known, on the heap. */
char *export_period(const struct profile *profile);
/* The title as valid text, on the heap. */
char *export_title(const struct export_options *options);
