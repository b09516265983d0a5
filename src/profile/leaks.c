#include "profile/leaks.h"

#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

enum {
    PYTHON_FRAMES = 3,
    DEEPEST = 200,
    MANY_BLOCKS = 10,
    FEW_ARENAS = 2,
    FEW_OBJECTS_BYTES = 512,
    SIGN = 10 /* the factor by which each sign of a leak multiplies the score */
};

/* The traits of a stack: which kinds of frame it contains. */
enum {
    HAS_PYTHON = 1 << 0,
    HAS_IMPORT = 1 << 1,
    HAS_RUNTIME = 1 << 2,
};

/*
 * An import has no importlib frames in Python 2, or for a built-in module, so this also reads the source line. A line
 * that holds more than an import counts only while it runs a module's code.
 */
static bool is_importing(const struct profile *profile, const struct frame *frame, const struct frame *callee)
{
    static const char *const statements[] = {"import ", "from ", NULL};
    if (frame->kind != FRAME_PYTHON) return false;
    if (text_starts_with(frame->file, "<frozen importlib._bootstrap")) return true;
    const char *source = profile_source(profile, frame->file, frame->line);
    if (!source) return false;
    if (callee && strcmp(callee->name, "<module>") == 0 && *callee->file != '<' && strstr(source, "import "))
        return true;
    return text_starts_with_any(source + strspn(source, " "), statements) && source[strcspn(source, ";#")] != ';';
}

static uint8_t traits_of(const struct profile *profile, const struct stack *stack)
{
    const struct frame *frame = &profile->frames.items[stack->frame];
    if (frame->kind != FRAME_PYTHON) return frame->kind == FRAME_RUNTIME ? HAS_RUNTIME : 0;
    bool imported = stack->parent != STACK_EMPTY &&
                    is_importing(profile, &profile->frames.items[profile->stacks.items[stack->parent].frame], frame);
    return HAS_PYTHON | (imported || is_importing(profile, frame, NULL) ? HAS_IMPORT : 0);
}

/* For each stack, on the heap. */
static uint8_t *find_traits(const struct profile *profile)
{
    uint8_t *traits = alloc_zeroed(profile->stacks.count, sizeof *traits);
    for (size_t id = STACK_EMPTY + 1; id < profile->stacks.count; id++) {
        const struct stack *stack = &profile->stacks.items[id];
        traits[id] = traits[stack->parent] | traits_of(profile, stack);
    }
    return traits;
}

static enum leak_owner owner_of(uint8_t traits)
{
    if (traits & HAS_PYTHON) return traits & HAS_IMPORT ? OWNER_IMPORTS : OWNER_PROGRAM;
    return traits & HAS_RUNTIME ? OWNER_INTERPRETER : OWNER_NATIVE_THREADS;
}

static bool is_in_library(const struct frame *frame)
{
    return strstr(frame->file, "/lib/python") || strstr(frame->file, "/lib64/python") ||
           strstr(frame->file, "-packages/") || text_starts_with(frame->file, "<frozen ");
}

/* Such as a lambda or a comprehension, whose caller is more informative. */
static bool is_anonymous(const struct frame *frame)
{
    return *frame_bare_name(frame) == '<' && strcmp(frame->name, "<module>") != 0;
}

/* Sets the depth, and returns a key for those frames. */
static uint64_t measure_place(const struct profile *profile, struct leak_place *place)
{
    uint64_t key = place->owner;
    size_t python_frames = 0;
    bool left_libraries = false;
    for (uint32_t id = place->stack; id != STACK_EMPTY && place->depth < DEEPEST;
         id = profile->stacks.items[id].parent) {
        uint32_t frame = profile->stacks.items[id].frame;
        key = map_hash(&frame, sizeof frame, key);
        place->depth++;
        if (profile->frames.items[frame].kind != FRAME_PYTHON) continue;
        left_libraries |= !is_in_library(&profile->frames.items[frame]) && !is_anonymous(&profile->frames.items[frame]);
        if (++python_frames >= PYTHON_FRAMES && left_libraries) break;
    }
    return key;
}

bool leak_is_growing(const struct leak_place *place)
{
    return place->weights[WEIGHT_GROWING] > place->weights[WEIGHT_LEAKED] / 2;
}

bool leak_is_arena(const struct profile *profile, const struct leak_place *place)
{
    const struct frame *leaf = &profile->frames.items[profile->stacks.items[place->stack].frame];
    return leaf->kind == FRAME_RUNTIME && strcmp(leaf->name, "[object arena]") == 0;
}

double leak_score(const struct leak_place *place)
{
    const uint64_t *weights = place->weights;
    double bytes = (double)weights[WEIGHT_LEAKED] + (SIGN - 1) * (double)weights[WEIGHT_UNFREED];
    return bytes * (leak_is_growing(place) ? SIGN * SIGN : weights[WEIGHT_LEAKED_BLOCKS] >= MANY_BLOCKS ? SIGN : 1);
}

/*
 * Corrects the owner that the stack suggests. A program may do all its work during an import. A library's threads
 * normally keep one buffer each. An object arena is charged to the line that finds the previous one full, and lives as
 * long as any object in it. The interpreter leaves a few small objects, such as caches, at many lines.
 */
static void correct_owner(const struct profile *profile, struct leak_place *place)
{
    uint64_t *weights = place->weights, blocks = weights[WEIGHT_LEAKED_BLOCKS];
    bool is_arena = leak_is_arena(profile, place);
    if (is_arena) weights[WEIGHT_UNFREED] = 0;
    if (place->owner == OWNER_PROGRAM && is_arena && blocks <= FEW_ARENAS) place->owner = OWNER_INTERPRETER;
    bool is_python = profile->frames.items[profile->stacks.items[place->stack].frame].kind == FRAME_PYTHON;
    if (place->owner == OWNER_PROGRAM && is_python && weights[WEIGHT_LEAKED] <= FEW_OBJECTS_BYTES &&
        blocks < MANY_BLOCKS)
        place->owner = OWNER_INTERPRETER;
    if (place->owner == OWNER_NATIVE_THREADS && (blocks >= MANY_BLOCKS || weights[WEIGHT_UNFREED]))
        place->owner = OWNER_PROGRAM;
    if (leak_is_growing(place)) place->owner = OWNER_PROGRAM;
}

static int compare_places(const void *a, const void *b)
{
    const struct leak_place *left = a, *right = b;
    int order = COMPARE(leak_score(right), leak_score(left));
    return order ? order : COMPARE(left->stack, right->stack);
}

leak_places leak_places_find(const struct profile *profile)
{
    AUTO_FREE uint8_t *traits = find_traits(profile);
    CLEANUP(map_deinit) struct map numbers = {0};
    leak_places places = {0};
    VEC_EACH (entry, &profile->entries) {
        if (!entry->weights[WEIGHT_LEAKED] || entry->stack == STACK_EMPTY) continue;
        struct leak_place place = {.owner = owner_of(traits[entry->stack]), .stack = entry->stack};
        uint64_t key = measure_place(profile, &place);
        if (!map_get(&numbers, key)) {
            VEC_PUSH(&places, place);
            map_put(&numbers, key, places.count);
        }
        weights_add(places.items[map_get(&numbers, key) - 1].weights, entry->weights);
    }
    VEC_EACH (place, &places) correct_owner(profile, place);
    if (places.count) qsort(places.items, places.count, sizeof *places.items, compare_places);
    return places;
}
