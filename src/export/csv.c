/* RFC 4180: a row for each function, line or node of the call tree, with plain integers in each weight's own unit. */
#include "export/csv.h"

#include <inttypes.h>
#include <string.h>

#include "export/formats.h"
#include "profile/rank_spread.h"
#include "util/alloc.h"

struct writer {
    FILE *out;
    const struct profile *profile;
    bool by_line;
    struct function_table table;
    struct rank_spread spread;
};

/* A spreadsheet runs a formula even in a quoted cell, but not after an apostrophe. */
void csv_write_text(FILE *out, const char *text)
{
    char first = text[strspn(text, " ")];
    fputs(first && strchr("=+-@", first) ? "\"'" : "\"", out);
    for (; *text; text++) {
        if (*text == '"') fputc('"', out);
        fputc(*text, out);
    }
    fputc('"', out);
}

static void write_next_text(FILE *out, const char *text)
{
    fputc(',', out);
    csv_write_text(out, text);
}

static void write_headings(const struct writer *writer)
{
    fprintf(writer->out, "name,kind,file,library,first_line%s", writer->by_line ? ",line,source" : "");
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
        if (!profile_has(writer->profile, weight)) continue;
        if (weight == WEIGHT_CALLS)
            fputs(",calls,primitive_calls", writer->out);
        else if (weight == WEIGHT_RESUMPTIONS)
            fputs(",resumptions,mean_call,longest_call", writer->out);
        else
            fprintf(writer->out, ",self_%s,total_%s", weight_name(weight), weight_name(weight));
    }
    fprintf(writer->out, "%s\r\n",
            writer->spread.ranks.count > 1 ? ",rank_minimum,rank_mean,rank_maximum,maximum_rank" : "");
}

static void write_place(const struct writer *writer, const struct frame *frame)
{
    csv_write_text(writer->out, frame->name);
    write_next_text(writer->out, frame_kind_name(frame->kind));
    write_next_text(writer->out, frame->file);
    write_next_text(writer->out, frame->library);
    fprintf(writer->out, ",%" PRId32, frame->first_line);
    if (!writer->by_line) return;
    const char *source = profile_source(writer->profile, frame->file, frame->line);
    fprintf(writer->out, ",%" PRId32, frame->line);
    write_next_text(writer->out, source ? source : "");
}

static void write_row(const struct writer *writer, const struct function *function,
                      const struct function_spread *spread)
{
    write_place(writer, function->frame);
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
        if (!profile_has(writer->profile, weight)) continue;
        const struct function_cost *cost = &function->cost;
        fprintf(writer->out, ",%" PRIu64, cost->self[weight]);
        if (weight == WEIGHT_RESUMPTIONS)
            fprintf(writer->out, ",%" PRIu64 ",%" PRIu64, function_mean_call(cost), cost->self[WEIGHT_LONGEST_CALL]);
        else
            fprintf(writer->out, ",%" PRIu64, weight == WEIGHT_CALLS ? cost->primitive_calls : cost->total[weight]);
    }
    if (writer->spread.ranks.count > 1 && spread)
        fprintf(writer->out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRId32, spread->minimum, spread->mean,
                spread->maximum, spread->maximum_rank);
    else if (writer->spread.ranks.count > 1)
        fputs(",,,,", writer->out);
    fputs("\r\n", writer->out);
}

static void write_functions(FILE *out, const struct profile *profile, const struct export_options *options)
{
    struct writer writer = {.out = out, .profile = profile, .by_line = options->rows == ROWS_LINES};
    enum weight weight = export_cost(profile, options);
    function_table_init(&writer.table, profile, (struct function_options){.by_line = writer.by_line});
    rank_spread_init(&writer.spread, profile, &writer.table, weight);
    AUTO_FREE uint32_t *ranking = function_table_ranking(&writer.table, weight);
    write_headings(&writer);
    for (size_t place = 0; place < writer.table.rows.count && (!options->limit || place < options->limit); place++)
        write_row(&writer, &writer.table.rows.items[ranking[place]], &writer.spread.functions[ranking[place]]);
    struct frame nothing = {EXPORT_NO_FRAMES, .file = "", .library = "", .kind = FRAME_FAILURE};
    if (writer.table.frameless.self[weight] && !options->limit)
        write_row(&writer, &(struct function){&nothing, writer.table.frameless}, NULL);
    rank_spread_deinit(&writer.spread);
    function_table_deinit(&writer.table);
}

static void write_tree(FILE *out, const struct profile *profile, struct export_options options)
{
    options.weight = export_cost(profile, &options);
    CLEANUP(call_tree_deinit) struct call_tree tree;
    export_call_tree(&tree, profile, &options);
    fprintf(out, "node,parent,depth,label,self_%s,total_%s\r\n", weight_name(options.weight),
            weight_name(options.weight));
    VEC_EACH (node, &tree.nodes) {
        fprintf(out, "%td,", node - tree.nodes.items);
        if (node->depth) fprintf(out, "%" PRIu32, node->parent);
        fprintf(out, ",%" PRIu32, node->depth);
        write_next_text(out, node->depth ? call_tree_label(&tree, node)->text : "all");
        fprintf(out, ",%" PRIu64 ",%" PRIu64 "\r\n", node->self, node->total);
    }
}

void csv_write(FILE *out, const struct profile *profile, const struct export_options *options)
{
    if (options->rows == ROWS_TREE)
        write_tree(out, profile, *options);
    else
        write_functions(out, profile, options);
}
