#include "export/flamegraph/graph.h"

#include <inttypes.h>
#include <string.h>

#include "profile/place.h"
#include "util/alloc.h"

enum {
    SHADES = 4
};

static const struct {
    const char *class, *name;
} kinds[] = {
    [FRAME_PYTHON] = {"python", "Python"}, [FRAME_NATIVE] = {"native", "Native"},
    [FRAME_KERNEL] = {"kernel", "Kernel"}, [FRAME_RUNTIME] = {"runtime", "Runtime"},
    [FRAME_WAIT] = {"waiting", "Waiting"}, [FRAME_FAILURE] = {"failure", "Incomplete"},
};

static char *format_time(uint64_t nanoseconds)
{
    if (nanoseconds >= 1000000000) return alloc_printf("%.2f s", (double)nanoseconds / 1e9);
    if (nanoseconds >= 1000000) return alloc_printf("%.2f ms", (double)nanoseconds / 1e6);
    return alloc_printf("%.2f µs", (double)nanoseconds / 1e3);
}

char *graph_amount(const struct graph *graph, uint64_t weight)
{
    if (graph->weight != WEIGHT_SAMPLES) return format_time(weight);
    return alloc_printf("%" PRIu64 " sample%s", weight, weight == 1 ? "" : "s");
}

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
        .kind = kinds[label->frame->kind].class,
        .shade = (unsigned)(map_hash(text, name_size, 0) % SHADES),
    };
}

static char *summarise(const struct graph *graph, const struct profile *profile)
{
    uint64_t total = graph->tree.nodes.items[CALL_TREE_ROOT].total;
    if (!total) return alloc_string("No samples were recorded.");
    enum weight clock = graph->weight == WEIGHT_SAMPLES ? profile->cost : graph->weight;
    AUTO_FREE char *amount = graph_amount(graph, total);
    AUTO_FREE char *duration = format_time(profile->duration);
    return alloc_printf("%s of %s time · recorded for %s at %" PRIu32 " Hz", amount,
                        clock == WEIGHT_CPU ? "CPU" : "wall", duration, profile->rate);
}

/* Each kind comes with its share of the self weight, which says at a glance where the time goes. */
static void fill_legend(struct graph *graph)
{
    bool occurs[ARRAY_LENGTH(kinds)] = {0};
    uint64_t self[ARRAY_LENGTH(kinds)] = {0};
    VEC_EACH (node, &graph->tree.nodes) {
        const struct frame *frame = node->depth ? call_tree_label(&graph->tree, node)->frame : NULL;
        if (!frame) continue;
        occurs[frame->kind] = true;
        self[frame->kind] += node->self;
    }
    for (size_t kind = 0; kind < ARRAY_LENGTH(kinds); kind++) {
        if (!occurs[kind]) continue;
        char *text = self[kind] ? alloc_printf("%s %.1f%%", kinds[kind].name, graph_percent(graph, self[kind]))
                                : alloc_string(kinds[kind].name);
        VEC_PUSH(&graph->legend, (struct graph_key){kinds[kind].class, text});
    }
}

void graph_init(struct graph *graph, const struct profile *profile, const struct export_options *options)
{
    *graph = (struct graph){.weight = options->weight, .title = export_title(options)};
    export_call_tree(&graph->tree, profile, options);
    graph->summary = summarise(graph, profile);
    fill_legend(graph);
}

void graph_deinit(struct graph *graph)
{
    call_tree_deinit(&graph->tree);
    free(graph->title);
    free(graph->summary);
    VEC_EACH (key, &graph->legend) free(key->text);
    VEC_FREE(&graph->legend);
}
