#include "export/flamegraph/picture.h"

#include <string.h>
#include <unistr.h>
#include <uniwidth.h>

#include "export/flamegraph/xml.h"
#include "profile/amount.h"

/* In pixels, except MAX_ROWS. */
enum {
    MARGIN = 16,
    INNER_WIDTH = PICTURE_WIDTH - 2 * MARGIN,
    TITLE_BASELINE = 28,
    LEGEND_BASELINE = 50,
    HEADER_HEIGHT = 64,
    SWATCH_SIZE = 10,
    ROW_HEIGHT = 20,
    RUN_HEIGHT = 6,
    ROW_BASELINE = 13,
    TEXT_PADDING = 4,
    MIN_FRAME_WIDTH = 2,
    MIN_TEXT_WIDTH = 30,
    MAX_ROWS = 128,
};

/* Text is fitted by counting columns: these are the advances of the monospaced fonts in standalone.css. */
static const double column_width = 6.63, title_column_width = 9.04;

/* A frame, or a run of siblings that are too narrow to draw one by one. */
struct box {
    uint32_t depth;
    double x, width;
};

static double width_of(const struct graph *graph, uint64_t weight)
{
    return graph_percent(graph, weight) * INNER_WIDTH / 100;
}

static uint32_t count_rows(const struct graph *graph)
{
    uint32_t rows = 0;
    if (!graph->tree.nodes.items[CALL_TREE_ROOT].total) return rows;
    VEC_EACH (node, &graph->tree.nodes) {
        uint64_t parent_total = graph->tree.nodes.items[node->parent].total;
        if (node->depth >= rows && width_of(graph, parent_total) >= MIN_FRAME_WIDTH) rows = node->depth + 1;
    }
    return rows;
}

unsigned picture_height(const struct graph *graph)
{
    uint32_t rows = count_rows(graph);
    unsigned lines = (rows > MAX_ROWS ? MAX_ROWS + 1 : rows) + (unsigned)graph->notes.count;
    return HEADER_HEIGHT + lines * ROW_HEIGHT + MARGIN;
}

/* The bytes of `text` that fit in `columns`, with room for an ellipsis if that is not all of them. */
static size_t fit(const char *text, int columns)
{
    size_t size = strlen(text), before_ellipsis = 0;
    for (size_t at = 0; at < size;) {
        ucs4_t character;
        at += (size_t)u8_mbtouc(&character, (const uint8_t *)text + at, size - at);
        columns -= uc_width(character, "UTF-8");
        if (columns < 0) return before_ellipsis;
        if (columns > 0) before_ellipsis = at;
    }
    return size;
}

static void write_line(FILE *out, const char *class, unsigned baseline, double advance, const char *text)
{
    size_t size = fit(text, (int)(INNER_WIDTH / advance));
    fprintf(out, "<text class=\"%s\" x=\"%d\" y=\"%u\">", class, MARGIN, baseline);
    xml_write_part(out, text, size);
    fprintf(out, "%s</text>\n", text[size] ? "…" : "");
}

static void write_notes(FILE *out, const struct graph *graph)
{
    unsigned baseline = picture_height(graph) - MARGIN - (unsigned)graph->notes.count * ROW_HEIGHT;
    VEC_EACH (note, &graph->notes) write_line(out, "caution", baseline += ROW_HEIGHT, column_width, *note);
}

static void write_legend(FILE *out, const struct graph *graph)
{
    double x = PICTURE_WIDTH - MARGIN;
    for (size_t index = graph->legend.count; index-- > 0;) {
        const struct graph_key *key = &graph->legend.items[index];
        x -= (double)strlen(key->text) * column_width;
        fprintf(out, "<text class=\"note\" x=\"%.1f\" y=\"%d\">%s</text>", x, LEGEND_BASELINE, key->text);
        x -= SWATCH_SIZE + TEXT_PADDING;
        fprintf(out, "<rect class=\"%s\" x=\"%.1f\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"2\"/>\n", key->kind, x,
                LEGEND_BASELINE - SWATCH_SIZE + 1, SWATCH_SIZE, SWATCH_SIZE);
        x -= MARGIN;
    }
}

/* Whole pixels keep the edges sharp. Leaves a gap to the right of the box and below it. */
static void write_bounds(FILE *out, struct box box, int height)
{
    int left = (int)(box.x + 0.5), width = (int)(box.x + box.width + 0.5) - left;
    fprintf(out, " x=\"%d\" y=\"%u\" width=\"%d\" height=\"%d\"", left, HEADER_HEIGHT + box.depth * ROW_HEIGHT,
            width > 1 ? width - 1 : 1, height - 1);
}

/* The inner <svg> clips a glyph that turns out wider than its columns. */
static void write_text(FILE *out, struct box box, const struct graph_label *label)
{
    size_t size = fit(label->text, (int)((box.width - 2 * TEXT_PADDING) / column_width));
    size_t name_size = size < label->name_size ? size : label->name_size;
    fputs("<svg", out);
    write_bounds(out, box, ROW_HEIGHT);
    fprintf(out, "><text class=\"on-%s\" x=\"%d\" y=\"%d\"><tspan>", label->kind, TEXT_PADDING, ROW_BASELINE);
    xml_write_part(out, label->text, name_size);
    fputs("</tspan><tspan class=\"place\">", out);
    xml_write_part(out, label->text + name_size, size - name_size);
    fprintf(out, "%s</tspan></text></svg>", label->text[size] ? "…" : "");
}

static void write_tooltip(FILE *out, const struct graph *graph, const char *text, uint64_t total)
{
    fputs("<title>", out);
    xml_write_text(out, text);
    fprintf(out, ": %s, %.2f%%</title>", amount_named(graph->weight, total).text, graph_percent(graph, total));
}

static void write_frame(FILE *out, const struct graph *graph, const struct call_node *node, struct box box)
{
    struct graph_label label = graph_node_label(graph, node);
    fprintf(out, "<rect class=\"%s shade%u\"", label.kind, label.shade);
    write_bounds(out, box, ROW_HEIGHT);
    fputc('>', out);
    if (box.width >= MIN_TEXT_WIDTH) write_tooltip(out, graph, label.text, node->total);
    fputs("</rect>", out);
    if (box.width >= MIN_TEXT_WIDTH) write_text(out, box, &label);
    fputc('\n', out);
}

/* Narrow frames are drawn as a strip, because a blank there would look like their parent's self weight. */
static void end_run(FILE *out, struct box *run)
{
    if (run->width >= 0.5) {
        fputs("<rect class=\"narrow\"", out);
        write_bounds(out, *run, RUN_HEIGHT);
        fputs("/>\n", out);
    }
    run->width = 0;
}

static void write_frames(FILE *out, const struct graph *graph)
{
    double next_x[MAX_ROWS + 1] = {MARGIN};
    struct box run = {0};
    for (size_t index = 0; index < graph->tree.nodes.count;) {
        const struct call_node *node = &graph->tree.nodes.items[index];
        struct box box = {node->depth, next_x[node->depth], width_of(graph, node->total)};
        next_x[box.depth] += box.width;
        bool is_narrow = box.width < MIN_FRAME_WIDTH;
        if (!is_narrow || box.depth != run.depth) end_run(out, &run);
        if (is_narrow) {
            run = (struct box){box.depth, run.width > 0 ? run.x : box.x, run.width + box.width};
        } else {
            write_frame(out, graph, node, box);
            next_x[box.depth + 1] = box.x;
        }
        index += is_narrow || box.depth + 1 == MAX_ROWS ? node->size : 1;
    }
    end_run(out, &run);
}

static void write_cut_notice(FILE *out, uint32_t rows)
{
    fprintf(out, "<text class=\"note\" x=\"%d\" y=\"%d\">", MARGIN, HEADER_HEIGHT + (MAX_ROWS + 1) * ROW_HEIGHT);
    fprintf(out, "These are the first %d of %u rows. Open the file in a browser to see all.</text>\n", MAX_ROWS, rows);
}

void picture_write(FILE *out, const struct graph *graph)
{
    fputs("<g id=\"picture\" xml:space=\"preserve\">\n<rect class=\"page\" width=\"100%\" height=\"100%\"/>\n", out);
    write_line(out, "title", TITLE_BASELINE, title_column_width, graph->title);
    write_line(out, "note", LEGEND_BASELINE, column_width, graph->summary);
    write_legend(out, graph);
    uint32_t rows = count_rows(graph);
    if (rows) write_frames(out, graph);
    if (rows > MAX_ROWS) write_cut_notice(out, rows);
    write_notes(out, graph);
    fputs("</g>\n", out);
}
