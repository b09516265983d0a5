/* The leak report: the program's likeliest leaks with their callers, and apart from them what is kept for good. */
#include "export/text/leak_places.h"
#include "export/text/sections.h"
#include "util/alloc.h"

enum {
    USUAL_LEAKS = 8,
    MINOR_PARTS = 1000, /* of the first leak's suspicion */
    INNER_FRAMES = 5,
    OUTER_FRAMES = 3,
};

struct sum {
    uint64_t places, bytes, blocks;
};

static void add_to(struct sum *sum, const struct leak_place *place)
{
    sum->places++;
    sum->bytes += place->weights[WEIGHT_LEAKED];
    sum->blocks += place->weights[WEIGHT_LEAKED_BLOCKS];
}

static void write_headline(const struct text_report *report, const struct leak_place *place, uint64_t number)
{
    FILE *out = report->out;
    uint64_t bytes = place->weights[WEIGHT_LEAKED], blocks = place->weights[WEIGHT_LEAKED_BLOCKS],
             unfreed = place->weights[WEIGHT_UNFREED];
    fprintf(out, "  %s. %s bytes", amount_in(UNIT_COUNT, number).text, amount_in(UNIT_COUNT, bytes).text);
    if (blocks) fprintf(out, " in %s block%s", amount_in(UNIT_COUNT, blocks).text, blocks == 1 ? "" : "s");
    if (unfreed >= bytes) fputs(", never freed", out);
    if (unfreed && unfreed < bytes) fprintf(out, ", %s of them never freed", amount_in(UNIT_BYTES, unfreed).text);
    if (leak_is_growing(place)) fputs(", GROWING STEADILY", out);
    if (leak_is_arena(report->profile, place)) fputs(" (of small objects; --small-objects tells whose they are)", out);
    fputc('\n', out);
}

static void write_frame(const struct text_report *report, const struct frame *frame)
{
    AUTO_FREE char *label = text_line_label(report, frame);
    const char *source = text_source(report, frame);
    fprintf(report->out, "       %s%s%s\n", label, *source ? ":  " : "", source);
}

/* Innermost first. Of a long chain it shows both ends and the first Python frame, and of nameless code one frame. */
static void write_frames(const struct text_report *report, const struct leak_place *place)
{
    const struct profile *profile = report->profile;
    uint32_t id = place->stack, skipped = 0;
    bool seen_python = false, in_nameless = false;
    for (uint32_t i = 0; i < place->depth; i++, id = profile->stacks.items[id].parent) {
        const struct frame *frame = &profile->frames.items[profile->stacks.items[id].frame];
        bool first_python = frame->kind == FRAME_PYTHON && !EXCHANGE(seen_python, true);
        bool nameless = frame->kind == FRAME_NATIVE && !*frame->library && !*frame->file;
        bool repeats = EXCHANGE(in_nameless, nameless) && nameless;
        if (repeats || (i >= INNER_FRAMES && i + OUTER_FRAMES < place->depth && !first_python)) {
            skipped++;
            continue;
        }
        if (skipped) fprintf(report->out, "       ... %u more\n", EXCHANGE(skipped, 0));
        write_frame(report, frame);
    }
}

static void write_program(const struct text_report *report, const leak_places *places)
{
    size_t limit = report->options->limit;
    struct sum shown = {0}, rest = {0};
    double least = 0;
    VEC_EACH (place, places) {
        if (place->owner != OWNER_PROGRAM) continue;
        if (!shown.places && !limit) least = leak_suspicion(place) / MINOR_PARTS;
        bool is_shown = shown.places < (limit ? limit : USUAL_LEAKS) && leak_suspicion(place) >= least;
        add_to(is_shown ? &shown : &rest, place);
        if (!is_shown) continue;
        write_headline(report, place, shown.places);
        write_frames(report, place);
    }
    if (!shown.places) fputs("  None in the program's own code.\n", report->out);
    if (rest.places)
        fprintf(report->out, "  %s more, with %s; --limit shows them\n", amount_in(UNIT_COUNT, rest.places).text,
                amount_in(UNIT_BYTES, rest.bytes).text);
}

static void write_set_apart(const struct text_report *report, const leak_places *places)
{
    static const char *const names[OWNER_COUNT] = {[OWNER_IMPORTS] = "imports",
                                                   [OWNER_INTERPRETER] = "the interpreter",
                                                   [OWNER_NATIVE_THREADS] = "threads without Python"};
    struct sum sums[OWNER_COUNT] = {0};
    VEC_EACH (place, places) add_to(&sums[place->owner], place);
    CLEANUP(table_deinit) struct table table = {0};
    table_columns(&table, TABLE_RIGHT, "Bytes", "Blocks", NULL);
    table_columns(&table, TABLE_LEFT, "Kept by", NULL);
    for (enum leak_owner owner = OWNER_IMPORTS; owner < OWNER_COUNT; owner++) {
        if (!sums[owner].places) continue;
        table_cell(&table, "%s", amount_in(UNIT_BYTES, sums[owner].bytes).text);
        table_cell(&table, "%s", amount_in(UNIT_COUNT, sums[owner].blocks).text);
        table_cell(&table, "%s", names[owner]);
    }
    text_section(report, &table, "Set apart, as it is kept for good");
}

void text_leaks(const struct text_report *report)
{
    if (!profile_has(report->profile, WEIGHT_LEAKED)) return;
    leak_places places = leak_places_find(report->profile);
    fputs("\nLeaks: memory still in use at the end, the likeliest first\n", report->out);
    write_program(report, &places);
    write_set_apart(report, &places);
    VEC_FREE(&places);
}
