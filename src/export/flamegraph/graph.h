/* What a flame graph shows, in the words and colours that its still picture and its viewer share. */
#pragma once

#include "export/formats.h"

struct graph_key {
    const char *kind; /* a CSS class */
    char *text;
};

struct graph {
    struct call_tree tree;
    enum weight weight;
    bool callers;
    char *title, *summary;
    VEC(char *) notes;             /* the first few */
    VEC(struct graph_key) legend;  /* the kinds of frame that occur */
    VEC(struct graph_key) changes; /* in a differential graph, one for each node */
};

struct graph_label {
    const char *text;
    size_t name_size; /* the bytes of `text` before the place in brackets */
    const char *path; /* for the tooltip; may be "" */
    const char *kind; /* a CSS class */
    unsigned shade;   /* the N of a class `shadeN`: the same for a function on all of its lines and in every graph */
};

void graph_init(struct graph *graph, const struct profile *profile, const struct export_options *options);
void graph_deinit(struct graph *graph);

/* A NULL label is the root's. */
struct graph_label graph_label(const struct graph *graph, const struct label *label);
/* In a differential graph, `kind` and `path` describe the node's change instead. */
struct graph_label graph_node_label(const struct graph *graph, const struct call_node *node);
double graph_percent(const struct graph *graph, uint64_t weight);
