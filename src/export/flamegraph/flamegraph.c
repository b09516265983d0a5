/*
 * The flame graph is one SVG file with two faces. A still picture shows wherever scripts do not run. Where they do,
 * viewer.js hides it and draws from the whole call tree, which the file carries as JSON.
 */
#include <cJSON.h>
#include <inttypes.h>
#include <string.h>

#include "export/flamegraph/picture.h"
#include "export/flamegraph/xml.h"
#include "profile/amount.h"
#include "util/alloc.h"

/* Made by embed.sh. */
extern const char embedded_viewer_css[], embedded_viewer_js[], embedded_viewer_xhtml[];

static void write_element(FILE *out, const char *name, const char *text)
{
    fprintf(out, "<%s>", name);
    xml_write_text(out, text);
    fprintf(out, "</%s>\n", name);
}

/* Takes ownership of `json`. */
static void write_json(FILE *out, cJSON *json)
{
    AUTO_FREE char *text = export_json(json);
    xml_write_text(out, text);
}

static void write_about(FILE *out, const struct graph *graph)
{
    cJSON *about = alloc_check(cJSON_CreateObject());
    alloc_check(cJSON_AddStringToObject(about, "title", graph->title));
    alloc_check(cJSON_AddStringToObject(about, "summary", graph->summary));
    alloc_check(cJSON_AddStringToObject(about, "weight", weight_name(graph->weight)));
    alloc_check(cJSON_AddStringToObject(about, "unit", unit_name(weight_unit(graph->weight))));
    if (amount_noun(graph->weight)) alloc_check(cJSON_AddStringToObject(about, "noun", amount_noun(graph->weight)));
    alloc_check(cJSON_AddBoolToObject(about, "callers", graph->callers));
    cJSON *notes = alloc_check(cJSON_AddArrayToObject(about, "notes"));
    VEC_EACH (note, &graph->notes) cJSON_AddItemToArray(notes, alloc_check(cJSON_CreateString(*note)));
    cJSON *legend = alloc_check(cJSON_AddObjectToObject(about, "legend"));
    VEC_EACH (key, &graph->legend) alloc_check(cJSON_AddStringToObject(legend, key->kind, key->text));
    fputs("<metadata id=\"about\">", out);
    write_json(out, about);
    fputs("</metadata>\n", out);
}

/* [name, place, path, kind, shade] */
static void write_label(FILE *out, struct graph_label label)
{
    AUTO_FREE char *name = alloc_check(strndup(label.text, label.name_size));
    const char *strings[] = {name, label.text + label.name_size, label.path, label.kind};
    cJSON *json = alloc_check(cJSON_CreateStringArray(strings, ARRAY_LENGTH(strings)));
    cJSON_AddItemToArray(json, alloc_check(cJSON_CreateNumber(label.shade)));
    write_json(out, json);
}

/* The root's label comes first. In a differential graph each node has its own. */
static void write_labels(FILE *out, const struct graph *graph)
{
    fputs("<metadata id=\"labels\">[", out);
    const struct call_tree *tree = &graph->tree;
    write_label(out, graph_node_label(graph, &tree->nodes.items[CALL_TREE_ROOT]));
    bool own = graph->changes.count;
    for (size_t i = 1; i < (own ? tree->nodes.count : tree->table.labels.count + 1); i++) {
        fputc(',', out);
        write_label(out, own ? graph_node_label(graph, &tree->nodes.items[i])
                             : graph_label(graph, &tree->table.labels.items[i - 1]));
    }
    fputs("]</metadata>\n", out);
}

/* Three numbers for each node, depth first: its label, the size of its subtree, and its self weight. */
static void write_nodes(FILE *out, const struct graph *graph)
{
    fputs("<metadata id=\"nodes\">", out);
    VEC_EACH (node, &graph->tree.nodes) {
        uint32_t label =
            graph->changes.count || !node->depth ? (uint32_t)(node - graph->tree.nodes.items) : node->label + 1;
        fprintf(out, "%c%" PRIu32 ",%" PRIu32 ",%" PRIu64, node->depth ? ',' : '[', label, node->size, node->self);
    }
    fputs("]</metadata>\n", out);
}

static void write_viewer(FILE *out, const struct graph *graph)
{
    write_about(out, graph);
    write_labels(out, graph);
    write_nodes(out, graph);
    fprintf(out, "<foreignObject width=\"100%%\" height=\"100%%\">\n%s</foreignObject>\n", embedded_viewer_xhtml);
    write_element(out, "script", embedded_viewer_js);
}

void flamegraph_write(FILE *out, const struct profile *profile, const struct export_options *options)
{
    CLEANUP(graph_deinit) struct graph graph;
    graph_init(&graph, profile, options);
    unsigned height = picture_height(&graph);
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", out);
    fprintf(out, "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\">\n",
            PICTURE_WIDTH, height, PICTURE_WIDTH, height);
    write_element(out, "title", graph.title);
    write_element(out, "style", embedded_viewer_css);
    /* The viewer goes first, so that a browser which runs it never lays the picture out. */
    write_viewer(out, &graph);
    picture_write(out, &graph);
    fputs("</svg>\n", out);
}
