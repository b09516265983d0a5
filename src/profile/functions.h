/*
 * A profile's functions, with every weight, in time linear in its stacks.
 *
 * Frames are one function if they agree in name, first line and file, or library where they have no file. A function
 * that is in no entry's stack has no row.
 */
#pragma once

#include "profile/profile.h"

enum {
    FUNCTION_NONE = UINT32_MAX
};

struct function_cost {
    uint64_t self[WEIGHT_COUNT];  /* at the end of a stack; self[WEIGHT_CALLS] is how often it was called */
    uint64_t total[WEIGHT_COUNT]; /* anywhere in a stack, once however often it recurs there */
    uint64_t primitive_calls;     /* those made while it was not in the stack already */
};

struct function {
    const struct frame *frame; /* one of its frames */
    struct function_cost cost;
};

/* The edges into a function divide its cost between them. So a purely recursive edge has no total. */
struct function_edge {
    uint32_t caller, callee; /* rows; the caller of a stack's first frame is FUNCTION_NONE */
    int32_t line;            /* the caller's, under EDGES_BY_LINE */
    struct function_cost cost;
};

struct function_options {
    bool by_line; /* a row for each line of each function */
    enum function_edges {
        EDGES_NONE,
        EDGES_BY_FUNCTION,
        EDGES_BY_LINE, /* an edge for each line from which one function calls another */
    } edges;
};

struct function_table {
    VEC(struct function) rows;
    VEC(struct function_edge) edges; /* sorted by caller, callee and line */
    uint32_t *row_of_frame;          /* by the frame's id: a row, or FUNCTION_NONE */
    uint64_t totals[WEIGHT_COUNT];   /* of the profile, so with the weights of empty stacks */
    struct function_cost frameless;  /* those weights alone */
};

/* The mean time of its calls from start to finish, where the profile has WEIGHT_RESUMPTIONS; 0 without calls. */
uint64_t function_mean_call(const struct function_cost *cost);

/* The profile must not change while the table lives. */
void function_table_init(struct function_table *table, const struct profile *profile, struct function_options options);
void function_table_deinit(struct function_table *table);

/* Every row's number, on the heap: by falling self weight, then by falling total, then by name and place. */
uint32_t *function_table_ranking(const struct function_table *table, enum weight weight);
/* The same, with the total before the self weight. */
uint32_t *function_table_ranking_by_total(const struct function_table *table, enum weight weight);
