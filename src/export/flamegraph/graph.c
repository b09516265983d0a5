#include "export/flamegraph/graph.h"

#include <string.h>

#include "export/diff/diff.h"
#include "profile/amount.h"
#include "util/alloc.h"

enum {
    SHADES = 4,
    MOST_NOTES = 8,
};

static const char *const legend_names[] = {
    [FRAME_PYTHON] = "Python",   [FRAME_NATIVE] = "Native", [FRAME_KERNEL] = "Kernel",
    [FRAME_RUNTIME] = "Runtime", [FRAME_WAIT] = "Waiting",  [FRAME_FAILURE] = "Incomplete",
};

double graph_percent(const struct graph *graph, uint64_t weight)
{
    return 100 * (double)weight / (double)graph->tree.nodes.items[CALL_TREE_ROOT].total;
}

struct graph_label graph_label(const struct graph *graph, const struct label *label)
{
    const char *text = label ? label->text : "all";
    if (!label || !label->frame) return (struct graph_label){text, strlen(text), .path = "", .kind = "group"};
    size_t name_size = strlen(label->frame->name);
    return (struct graph_label){
        .text = text,
        .name_size = name_size,
        .path = label->several_paths ? "Several files have this name; --full-filenames tells them apart."
                                     : place_of(label->frame, graph->tree.table.style).path,
        .kind = frame_kind_name(label->frame->kind),
        .shade = (unsigned)(map_hash(text, name_size, 0) % SHADES),
    };
}

struct graph_label graph_node_label(const struct graph *graph, const struct call_node *node)
{
    struct graph_label label = graph_label(graph, node->depth ? call_tree_label(&graph->tree, node) : NULL);
    if (!graph->changes.count) return label;
    const struct graph_key *change = &graph->changes.items[node - graph->tree.nodes.items];
    return (struct graph_label){label.text, label.name_size, .path = change->text, .kind = change->kind};
}

static char *describe_total(const struct profile *profile, enum weight weight, uint64_t total)
{
    struct amount amount = amount_named(weight, total);
    if (weight == WEIGHT_SAMPLES && weight_unit(profile->cost) == UNIT_NANOSECONDS) weight = profile->cost;
    if (weight_unit(weight) != UNIT_COUNT) return alloc_printf("%s of %s", amount.text, weight_subject(weight));
    return total == 1 ? alloc_string(amount.text)
                      : alloc_printf("%s %s", amount_of(weight, total).text, weight_subject(weight));
}

static char *summarise(const struct graph *graph, const struct profile *profile)
{
    uint64_t total = graph->tree.nodes.items[CALL_TREE_ROOT].total;
    if (!total && graph->weight == WEIGHT_SAMPLES) return alloc_string("No samples were recorded.");
    if (!total) return alloc_printf("The profile has no %s.", weight_subject(graph->weight));
    AUTO_FREE char *amount = describe_total(profile, graph->weight, total);
    AUTO_FREE char *period = export_period(profile);
    return alloc_printf("%s%s%s%s", amount, *period ? " · " : "", period, graph->callers ? " · callers below" : "");
}

static const struct frame *frame_of(const struct graph *graph, const struct call_node *node)
{
    return node->depth ? call_tree_label(&graph->tree, node)->frame : NULL;
}

/* The legend gives each kind's share of the self weight, which shows at a glance where the time goes. */
static void fill_legend(struct graph *graph)
{
    bool occurs[ARRAY_LENGTH(legend_names)] = {0};
    uint64_t self[ARRAY_LENGTH(legend_names)] = {0};
    VEC_EACH (node, &graph->tree.nodes) {
        const struct frame *frame = frame_of(graph, node);
        if (!frame) continue;
        occurs[frame->kind] = true;
        if (!graph->callers)
            self[frame->kind] += node->self;
        else if (!frame_of(graph, &graph->tree.nodes.items[node->parent]))
            self[frame->kind] += node->total;
    }
    for (size_t kind = 0; kind < ARRAY_LENGTH(legend_names); kind++) {
        if (!occurs[kind]) continue;
        char *text = self[kind] ? alloc_printf("%s %.1f%%", legend_names[kind], graph_percent(graph, self[kind]))
                                : alloc_string(legend_names[kind]);
        VEC_PUSH(&graph->legend, (struct graph_key){frame_kind_name(kind), text});
    }
}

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

static void fill_diff_legend(struct graph *graph, const struct diff *diff)
{
    const char *keys[][2] = {{"much-less", "Less by a third"},
                             {"less", "Less"},
                             {"same", diff->sampled ? "Within noise" : "Equal"},
                             {"more", "More"},
                             {"much-more", "More by half, or new"}};
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        VEC_PUSH(&graph->legend, (struct graph_key){keys[i][0], alloc_string(keys[i][1])});
}

/* The differential flame graph shows the stacks after, with each frame coloured by how it changed. */
static void fill_changes(struct graph *graph, const struct export_options *options)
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
    graph->summary = alloc_printf("%s: %s", weight_subject(diff->weight), graph->changes.items[CALL_TREE_ROOT].text);
    fill_diff_legend(graph, diff);
}

static void add_notes(struct graph *graph, const char *prefix, const struct profile *profile)
{
    for (size_t i = 0; i < profile->notes.count && i < MOST_NOTES; i++)
        VEC_PUSH(&graph->notes, alloc_printf("%s%s", prefix, profile->notes.items[i]));
    if (profile->notes.count > MOST_NOTES)
        VEC_PUSH(&graph->notes, alloc_printf("%sThe text report has %zu notes in all.", prefix, profile->notes.count));
}

void graph_init(struct graph *graph, const struct profile *profile, const struct export_options *options)
{
    *graph = (struct graph){.weight = options->weight, .callers = options->callers, .title = export_title(options)};
    export_call_tree(&graph->tree, profile, options);
    if (options->diff) {
        fill_changes(graph, options);
        add_notes(graph, "Before: ", options->diff->before);
        add_notes(graph, "After: ", options->diff->after);
        return;
    }
    graph->summary = summarise(graph, profile);
    fill_legend(graph);
    add_notes(graph, "", profile);
}

void graph_deinit(struct graph *graph)
{
    call_tree_deinit(&graph->tree);
    free(graph->title);
    free(graph->summary);
    VEC_EACH (note, &graph->notes) free(*note);
    VEC_FREE(&graph->notes);
    VEC_EACH (key, &graph->legend) free(key->text);
    VEC_FREE(&graph->legend);
    VEC_EACH (change, &graph->changes) free(change->text);
    VEC_FREE(&graph->changes);
}
