#include "export/flamegraph/changes.h"

#include <string.h>

#include "export/diff/diff.h"
#include "util/alloc.h"

/* For each node, a key for the labels on its way from the root. */
static uint64_t *hash_paths(const struct call_tree *tree)
{
    uint64_t *keys = alloc_zeroed(tree->nodes.count, sizeof *keys);
    for (size_t i = CALL_TREE_ROOT + 1; i < tree->nodes.count; i++) {
        const char *text = call_tree_label(tree, &tree->nodes.items[i])->text;
        keys[i] = map_hash(text, strlen(text), keys[tree->nodes.items[i].parent]);
    }
    return keys;
}

/* One weight of a profile, by those keys. */
static struct map weigh_paths(const struct profile *profile, struct export_options options, enum weight weight)
{
    options.weight = weight;
    CLEANUP(call_tree_deinit) struct call_tree tree;
    export_call_tree(&tree, profile, &options);
    AUTO_FREE uint64_t *keys = hash_paths(&tree);
    struct map totals = {0};
    for (size_t i = 0; i < tree.nodes.count; i++)
        if (tree.nodes.items[i].total) map_put(&totals, keys[i], tree.nodes.items[i].total);
    return totals;
}

static const char *class_of(struct change change)
{
    const double much = 1.5;
    if (change.noise || change.after == change.before) return "same";
    if (change.after > change.before)
        return (double)change.after >= much * (double)change.before ? "much-more" : "more";
    return (double)change.before >= much * (double)change.after ? "much-less" : "less";
}

static void fill_legend(struct graph *graph, const struct diff *diff)
{
    const char *keys[][2] = {{"much-less", "Less by a third"},
                             {"less", "Less"},
                             {"same", diff->sampled ? "Within noise" : "Equal"},
                             {"more", "More"},
                             {"much-more", "More by half, or new"}};
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        VEC_PUSH(&graph->legend, (struct graph_key){keys[i][0], alloc_string(keys[i][1])});
}

void changes_apply(struct graph *graph, const struct export_options *options)
{
    const struct diff *diff = options->diff;
    CLEANUP(map_deinit) struct map before = weigh_paths(diff->before, *options, diff->weight);
    CLEANUP(map_deinit) struct map samples_before = weigh_paths(diff->before, *options, diff->evidence);
    CLEANUP(map_deinit) struct map samples_after = weigh_paths(diff->after, *options, diff->evidence);
    AUTO_FREE uint64_t *keys = hash_paths(&graph->tree);
    for (size_t i = 0; i < graph->tree.nodes.count; i++) {
        struct change change =
            diff_change(diff, (struct estimate){map_get(&before, keys[i]), map_get(&samples_before, keys[i])},
                        (struct estimate){graph->tree.nodes.items[i].total, map_get(&samples_after, keys[i])});
        VEC_PUSH(&graph->changes, (struct graph_key){class_of(change), diff_describe(diff, change)});
    }
    graph->summary = alloc_printf("%s: %s", amount_subject(diff->weight), graph->changes.items[CALL_TREE_ROOT].text);
    fill_legend(graph, diff);
}
