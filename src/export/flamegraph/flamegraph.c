/*
 * The flame graph is one SVG file that shows in two ways. Where scripts do not run, it is a still picture. Where they
 * do, standalone.js hides the picture and starts the viewer on the whole call tree, which the file carries as JSON.
 */
#include "export/flamegraph/picture.h"
#include "export/flamegraph/xml.h"
#include "util/alloc.h"
#include "util/json.h"

/* Made by embed.sh. The last two are several files each: see meson.build. */
extern const char embedded_standalone_xhtml[], embedded_svg_css[], embedded_svg_js[];

static void write_element(FILE *out, const char *name, const char *text)
{
    fprintf(out, "<%s>", name);
    xml_write_text(out, text);
    fprintf(out, "</%s>\n", name);
}

static void write_about(struct json *json, const struct graph *graph)
{
    json_open(json, NULL, '{');
    json_string(json, "title", graph->title);
    json_string(json, "summary", graph->summary);
    json_string(json, "unit", unit_name(weight_unit(graph->weight)));
    json_string(json, "noun", weight_noun(graph->weight));
    json_boolean(json, "callers", graph->callers);
    json_open(json, "notes", '[');
    VEC_EACH (note, &graph->notes) json_string(json, NULL, *note);
    json_close(json, ']');
    json_open(json, "legend", '{');
    VEC_EACH (key, &graph->legend) json_string(json, key->kind, key->text);
    json_close(json, '}');
    json_close(json, '}');
}

/* [name, place, path, kind, shade] */
static void write_label(struct json *json, struct graph_label label)
{
    AUTO_FREE char *name = alloc_check(strndup(label.text, label.name_size));
    const char *strings[] = {name, label.text + label.name_size, label.path, label.kind};
    json_open(json, NULL, '[');
    for (size_t i = 0; i < ARRAY_LENGTH(strings); i++) json_string(json, NULL, strings[i]);
    json_unsigned(json, NULL, label.shade);
    json_close(json, ']');
}

/* The root's label comes first. In a differential graph each node has its own. */
static void write_labels(struct json *json, const struct graph *graph)
{
    json_open(json, NULL, '[');
    if (graph->changes.count) {
        VEC_EACH (node, &graph->tree.nodes) write_label(json, graph_node_label(graph, node));
    } else {
        write_label(json, graph_label(graph, NULL));
        VEC_EACH (label, &graph->tree.table.labels) write_label(json, graph_label(graph, label));
    }
    json_close(json, ']');
}

/* Three numbers for each node, depth first: its label, the size of its subtree, and its self weight. */
static void write_nodes(struct json *json, const struct graph *graph)
{
    json_open(json, NULL, '[');
    VEC_EACH (node, &graph->tree.nodes) {
        json_integer(json, NULL,
                     graph->changes.count || !node->depth ? node - graph->tree.nodes.items : node->label + 1);
        json_unsigned(json, NULL, node->size);
        json_unsigned(json, NULL, node->self);
    }
    json_close(json, ']');
}

static void write_metadata(FILE *out, const char *id, void (*write)(struct json *, const struct graph *),
                           const struct graph *graph)
{
    fprintf(out, "<metadata id=\"%s\">", id);
    write(&(struct json){out, .in_markup = true}, graph);
    fputs("</metadata>\n", out);
}

static void write_viewer(FILE *out, const struct graph *graph)
{
    write_metadata(out, "about", write_about, graph);
    write_metadata(out, "labels", write_labels, graph);
    write_metadata(out, "nodes", write_nodes, graph);
    fprintf(out, "<foreignObject width=\"100%%\" height=\"100%%\">\n%s</foreignObject>\n", embedded_standalone_xhtml);
    write_element(out, "script", embedded_svg_js);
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
    write_element(out, "style", embedded_svg_css);
    /* The viewer goes first, so that a browser which runs it never lays the picture out. */
    write_viewer(out, &graph);
    picture_write(out, &graph);
    fputs("</svg>\n", out);
}
