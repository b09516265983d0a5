/* The differential flame graph: the stacks after, each frame coloured by how it changed. */
#pragma once

#include "export/flamegraph/graph.h"

/* Fills in the changes, the summary and the legend. */
void changes_apply(struct graph *graph, const struct export_options *options);
