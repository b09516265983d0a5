/* Sums of weights by lane, slice of time and item, which is a stack or a kind of frame. */
#pragma once

#include "profile/profile.h"
#include "util/json.h"

struct grid_key {
    uint16_t lane, slice;
    uint32_t item;
};

/* Set `weights`, and leave the rest zero. */
struct grid {
    weight_set weights;
    struct map rows;    /* from a key to the end of its sums */
    VEC(uint64_t) keys; /* for each row */
    VEC(uint64_t) sums; /* for each row, those of `weights` in order */
};

void grid_deinit(struct grid *grid);

/* `weights` is indexed by enum weight, and need not go beyond those that the grid has. */
void grid_add(struct grid *grid, struct grid_key key, const uint64_t *weights);

/* Prefetches the rows of a few dozen keys, so that their cache misses overlap. */
void grid_prefetch(const struct grid *grid, const struct grid_key *keys, size_t count);

/* Merges each pair of neighbouring slices. */
void grid_halve_slices(struct grid *grid);

/* Writes the columns as members of the open object, in order of key, with each sum divided by `divisor`. */
void grid_write(const struct grid *grid, struct json *json, uint64_t divisor);
