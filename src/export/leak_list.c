#include "export/leak_list.h"

#include <string.h>

#include "export/formats.h"
#include "profile/amount.h"
#include "util/alloc.h"

enum {
    USUAL_LEAKS = 8,
    MINOR_PARTS = 1000, /* a leak whose score is below the first one's divided by this is not listed */
    INNER_FRAMES = 5,
    OUTER_FRAMES = 3,
};

static char *headline_of(const struct profile *profile, const struct leak_place *place)
{
    char *text = NULL;
    size_t size;
    FILE *out = alloc_check(open_memstream(&text, &size));
    uint64_t bytes = place->weights[WEIGHT_LEAKED], blocks = place->weights[WEIGHT_LEAKED_BLOCKS],
             unfreed = place->weights[WEIGHT_UNFREED];
    fprintf(out, "%s bytes", amount_in(UNIT_COUNT, bytes).text);
    if (blocks) fprintf(out, " in %s block%s", amount_in(UNIT_COUNT, blocks).text, blocks == 1 ? "" : "s");
    if (unfreed >= bytes) fputs(", never freed", out);
    if (unfreed && unfreed < bytes) fprintf(out, ", %s of them never freed", amount_in(UNIT_BYTES, unfreed).text);
    if (leak_is_growing(place)) fputs(", GROWING STEADILY", out);
    if (leak_is_arena(profile, place)) fputs(" (of small objects; --small-objects shows what allocated them)", out);
    fclose(out);
    return alloc_check(text);
}

/* Shortens a long chain to both ends, the first Python frame and any inferred call; and nameless code to one frame. */
static struct leak_item item_of(const struct profile *profile, const struct leak_place *place, struct label_style style)
{
    struct leak_item item = {.headline = headline_of(profile, place)};
    uint32_t id = place->stack, skipped = 0;
    bool seen_python = false, in_nameless = false;
    for (uint32_t i = 0; i < place->depth; i++, id = profile->stacks.items[id].parent) {
        const struct frame *frame = &profile->frames.items[profile->stacks.items[id].frame];
        bool first_python = frame->kind == FRAME_PYTHON && !EXCHANGE(seen_python, true);
        bool nameless = frame->kind == FRAME_NATIVE && !*frame->library && !*frame->file;
        bool repeats = EXCHANGE(in_nameless, nameless) && nameless;
        bool inferred = strcmp(frame->name, "[on other threads]") == 0;
        if (!inferred && (repeats || (i >= INNER_FRAMES && i + OUTER_FRAMES < place->depth && !first_python))) {
            skipped++;
            continue;
        }
        if (skipped) VEC_PUSH(&item.frames, (struct leak_frame){alloc_printf("... %u more", skipped), ""});
        skipped = 0;
        VEC_PUSH(&item.frames, (struct leak_frame){label_frame(frame, style), export_source(profile, frame)});
    }
    return item;
}

static void add_to(struct leak_sum *sum, const struct leak_place *place)
{
    sum->places++;
    sum->bytes += place->weights[WEIGHT_LEAKED];
    sum->blocks += place->weights[WEIGHT_LEAKED_BLOCKS];
}

void leak_list_init(struct leak_list *list, const struct profile *profile, const struct export_options *options)
{
    *list = (struct leak_list){0};
    struct label_style style = {LABEL_CURRENT_LINE, options->labels.full_filenames};
    leak_places places = leak_places_find(profile);
    size_t limit = options->limit ? options->limit : USUAL_LEAKS;
    double least = 0;
    VEC_EACH (place, &places) {
        if (place->owner != OWNER_PROGRAM || list->items.count >= limit || leak_score(place) < least) {
            add_to(&list->rest[place->owner], place);
            continue;
        }
        if (!list->items.count && !options->limit) least = leak_score(place) / MINOR_PARTS;
        VEC_PUSH(&list->items, item_of(profile, place, style));
    }
    VEC_FREE(&places);
}

void leak_list_deinit(struct leak_list *list)
{
    VEC_EACH (item, &list->items) {
        free(item->headline);
        VEC_EACH (frame, &item->frames) free(frame->label);
        VEC_FREE(&item->frames);
    }
    VEC_FREE(&list->items);
}

const char *leak_owner_name(enum leak_owner owner)
{
    static const char *const names[OWNER_COUNT] = {[OWNER_IMPORTS] = "imports",
                                                   [OWNER_INTERPRETER] = "the interpreter",
                                                   [OWNER_NATIVE_THREADS] = "threads without Python"};
    return names[owner];
}
