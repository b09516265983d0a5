/*
 * Callgrind's format, version 1: the self cost of each line, then the calls from each line.
 *
 * Readers take a function's inclusive cost to be the sum of the calls into it. The function table's edges divide each
 * total exactly, recursion or not, so they are written as they are.
 */
#include <inttypes.h>
#include <string.h>

#include "export/formats.h"
#include "util/alloc.h"

static const char unknown[] = "???";

struct writer {
    FILE *out;
    const struct profile *profile;
    struct function_table functions;
    VEC(enum weight) events;
    struct map files, objects; /* a string's address to its number */
    struct map name_counts;    /* from a name and a file to how many functions have both */
    struct note {
        bool named, has_caller;
    } * notes;        /* by row */
    uint32_t current; /* the row that lines belong to */
};

/* Readers would take a blank name for a reference to an earlier name. */
static const char *visible(const char *name)
{
    return name[strspn(name, " ")] ? name : unknown;
}

/* Every name gets a number, so that a name which itself starts with `(1)` is not mistaken for a reference. */
static void write_path(FILE *out, const char *key, struct map *numbers, const char *path)
{
    path = visible(path);
    bool known = map_get(numbers, (uintptr_t)path);
    if (!known) map_put(numbers, (uintptr_t)path, numbers->count + 1);
    fprintf(out, "%s=(%" PRIuPTR ")%s%s\n", key, map_get(numbers, (uintptr_t)path), known ? "" : " ",
            known ? "" : path);
}

static uint64_t name_key(const struct frame *frame)
{
    const char *strings[] = {visible(frame->name), visible(frame->file)};
    return map_hash(strings, sizeof strings, 0);
}

/* Readers tell functions apart by name and file alone, and one file can hold several named <lambda>. */
static void write_name(struct writer *writer, const char *key, uint32_t row)
{
    const struct frame *frame = writer->functions.rows.items[row].frame;
    fprintf(writer->out, "%s=(%" PRIu32 ")", key, row + 1);
    if (!EXCHANGE(writer->notes[row].named, true)) {
        fprintf(writer->out, " %s", visible(frame->name));
        bool ambiguous = map_get(&writer->name_counts, name_key(frame)) > 1;
        if (ambiguous && frame->first_line) fprintf(writer->out, ":%" PRId32, frame->first_line);
        if (ambiguous && !*frame->file && *frame->library) fprintf(writer->out, " (%s)", frame->library);
    }
    fputc('\n', writer->out);
}

static void enter_function(struct writer *writer, uint32_t row)
{
    if (EXCHANGE(writer->current, row) == row) return;
    const struct frame *frame = writer->functions.rows.items[row].frame;
    fputc('\n', writer->out);
    write_path(writer->out, "ob", &writer->objects, frame->library);
    write_path(writer->out, "fl", &writer->files, frame->file);
    write_name(writer, "fn", row);
}

static void enter_placeholder(struct writer *writer, const char *name)
{
    writer->current = FUNCTION_NONE;
    fputc('\n', writer->out);
    write_path(writer->out, "ob", &writer->objects, unknown);
    write_path(writer->out, "fl", &writer->files, unknown);
    fprintf(writer->out, "fn=%s\n", name);
}

static void write_costs(const struct writer *writer, const uint64_t *weights)
{
    VEC_EACH (event, &writer->events) fprintf(writer->out, " %" PRIu64, weights[*event]);
    fputc('\n', writer->out);
}

/* A cost without a line goes to its function's first line, so that annotated source shows it. */
static void write_line(const struct writer *writer, int32_t line, const uint64_t *weights)
{
    if (line <= 0 && writer->current != FUNCTION_NONE)
        line = writer->functions.rows.items[writer->current].frame->first_line;
    fprintf(writer->out, "%" PRId32, line > 0 ? line : 0);
    write_costs(writer, weights);
}

static void write_header(const struct writer *writer, const char *title)
{
    FILE *out = writer->out;
    fprintf(out, "# callgrind format\nversion: 1\ncreator: pyprof " PYPROF_VERSION "\ncmd: %s\n", title);
    VEC_EACH (note, &writer->profile->notes) fprintf(out, "desc: Note: %s\n", *note);
    fputs("positions: line\n", out);
    VEC_EACH (event, &writer->events) {
        fprintf(out, "event: %s : %s", weight_name(*event), weight_subject(*event));
        if (weight_unit(*event) != UNIT_COUNT) fprintf(out, " in %s", unit_name(weight_unit(*event)));
        fputc('\n', out);
    }
    fputs("events:", out);
    VEC_EACH (event, &writer->events) fprintf(out, " %s", weight_name(*event));
    fputs("\nsummary:", out);
    write_costs(writer, writer->functions.totals);
}

static void write_self_costs(struct writer *writer)
{
    CLEANUP(function_table_deinit) struct function_table lines;
    function_table_init(&lines, writer->profile, (struct function_options){.by_line = true});
    VEC_EACH (line, &lines.rows) {
        enter_function(writer, writer->functions.row_of_frame[line->frame - writer->profile->frames.items]);
        write_line(writer, line->frame->line, line->cost.self);
    }
    if (memcmp(lines.frameless.self, (uint64_t[WEIGHT_COUNT]){0}, sizeof lines.frameless.self) == 0) return;
    enter_placeholder(writer, EXPORT_NO_FRAMES);
    write_line(writer, 0, lines.frameless.self);
}

/* Under a count of 0, callgrind_annotate would charge the call's cost to the caller itself. */
static void write_call(struct writer *writer, const struct function_edge *edge)
{
    const struct frame *callee = writer->functions.rows.items[edge->callee].frame;
    const struct frame *caller =
        edge->caller == FUNCTION_NONE ? NULL : writer->functions.rows.items[edge->caller].frame;
    if (!caller || caller->library != callee->library)
        write_path(writer->out, "cob", &writer->objects, callee->library);
    if (!caller || caller->file != callee->file) write_path(writer->out, "cfi", &writer->files, callee->file);
    write_name(writer, "cfn", edge->callee);
    uint64_t calls = export_calls(writer->profile, &edge->cost);
    fprintf(writer->out, "calls=%" PRIu64 " %" PRId32 "\n", calls ? calls : 1,
            callee->first_line > 0 ? callee->first_line : 0);
    write_line(writer, edge->line, edge->cost.total);
}

/* A function that has callers, but is also the root of some stacks, needs a caller for those. Such edges sort last. */
static void write_calls(struct writer *writer)
{
    bool at_roots = false;
    VEC_EACH (edge, &writer->functions.edges) {
        if (edge->caller != FUNCTION_NONE) {
            writer->notes[edge->callee].has_caller = true;
            enter_function(writer, edge->caller);
        } else if (!writer->notes[edge->callee].has_caller) {
            continue;
        } else if (!EXCHANGE(at_roots, true)) {
            enter_placeholder(writer, "[no caller]");
        }
        write_call(writer, edge);
    }
}

static void writer_deinit(struct writer *writer)
{
    function_table_deinit(&writer->functions);
    VEC_FREE(&writer->events);
    map_deinit(&writer->files);
    map_deinit(&writer->objects);
    map_deinit(&writer->name_counts);
    free(writer->notes);
}

void callgrind_write(FILE *out, const struct profile *profile, const struct export_options *options)
{
    CLEANUP(writer_deinit) struct writer writer = {.out = out, .profile = profile, .current = FUNCTION_NONE};
    function_table_init(&writer.functions, profile, (struct function_options){.edges = EDGES_BY_LINE});
    writer.notes = alloc_zeroed(writer.functions.rows.count, sizeof *writer.notes);
    VEC_EACH (function, &writer.functions.rows) {
        uint64_t key = name_key(function->frame);
        map_put(&writer.name_counts, key, map_get(&writer.name_counts, key) + 1);
    }
    enum weight first = export_cost(profile, options); /* readers sort by it */
    VEC_PUSH(&writer.events, first);
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++)
        if (weight != first && profile_has(profile, weight)) VEC_PUSH(&writer.events, weight);
    AUTO_FREE char *title = export_title(options);
    write_header(&writer, title);
    write_self_costs(&writer);
    write_calls(&writer);
}
