/*
 * From a call graph, which knows only each function's direct callers, to stacks.
 *
 * The last step of each stack is the graph's own, so self times and counts of calls stay exact. Where a function that
 * calls others has several callers, the rest is a guess: what it calls is shared out among them by the time that each
 * spent in it. All stacks then begin with a frame that says so.
 */
#pragma once

#include "import/importers.h"

struct call_cost {
    uint64_t calls, primitive_calls;
    uint64_t self, total; /* nanoseconds */
};

struct graph_function {
    uint32_t frame;
    struct call_cost cost;
};

struct graph_call {
    uint32_t caller, callee; /* indexes into `functions` */
    struct call_cost cost;
};

struct call_graph {
    VEC(struct graph_function) functions;
    VEC(struct graph_call) calls;
};

void call_graph_deinit(struct call_graph *graph);
/* Adds the stacks, and the totals as the graph has them. Reorders the calls. Fails if the sums are too large. */
bool call_graph_import(struct call_graph *graph, struct import *import);
