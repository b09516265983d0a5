/*
 * One weight of a profile as a tree of labels: frames with equal labels under one parent are one node.
 *
 * The nodes lie in depth-first order, with siblings sorted by label, so that a plain loop walks a tree of any depth
 * and the order does not depend on that of the samples. Stacks without weight are left out.
 */
#pragma once

#include "profile/label_table.h"

struct call_tree_options {
    struct label_style labels;
    enum weight weight;
    bool threads;   /* a node for the thread above each stack */
    bool processes; /* and above it, one for its process and for each ancestor */
    bool callers;   /* below those, each stack runs from its last frame to its first */
};

/* The root is always there. It has no parent and no label, and its self weight is that of the empty stacks. */
enum {
    CALL_TREE_ROOT = 0
};

struct call_node {
    uint32_t parent;
    uint32_t label; /* an index into the table's labels */
    uint32_t depth; /* 0 for the root */
    uint32_t size;  /* the nodes in its subtree, itself included: its next sibling lies that far ahead */
    uint64_t self, total;
};

struct call_tree {
    struct label_table table;
    VEC(struct call_node) nodes;
};

/* The profile must not change while the tree lives. */
void call_tree_init(struct call_tree *tree, const struct profile *profile, const struct call_tree_options *options);
void call_tree_deinit(struct call_tree *tree);

/* Not for the root. */
const struct label *call_tree_label(const struct call_tree *tree, const struct call_node *node);
