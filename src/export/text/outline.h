/* Sums of weights in a tree, to be shown with the heaviest sibling first. */
#pragma once

#include "profile/profile.h"

enum {
    OUTLINE_ROOT = 0
};

struct outline_node {
    uint32_t key; /* identifies it among its siblings */
    uint32_t parent, depth;
    uint32_t first_child, next_sibling; /* once it is sorted; OUTLINE_ROOT for none */
    uint32_t place;                     /* once it is sorted: how many siblings come before it */
    uint64_t weights[WEIGHT_COUNT];
};

struct outline {
    VEC(struct outline_node) nodes;
    struct map children;
};

void outline_init(struct outline *outline);
void outline_deinit(struct outline *outline);

/* Adds the weights to the parent's child with this key, and returns that child. */
uint32_t outline_add(struct outline *outline, uint32_t parent, uint32_t key, const uint64_t *weights);
/* Call it once, after all has been added. */
void outline_sort(struct outline *outline, enum weight weight);
/* The next node depth first, or NULL. Start with NULL. Without `descend`, it skips the subtree of `node`. */
const struct outline_node *outline_next(const struct outline *outline, const struct outline_node *node, bool descend);
