#include "tools/top/ranking.h"

#include "util/alloc.h"

struct ranked_stack {
    struct tallied own, total;
    uint32_t first_child, next_sibling; /* only stacks that have time are linked */
};

struct walk {
    const struct ranking *ranking;
    enum grouping grouping;
    const bool *subject_frames;
    row_list *rows;
    struct map numbers;      /* by key: the row's index plus one */
    uint32_t *frame_numbers; /* the same by frame, which spares the hashing */
    uint32_t *open_calls;    /* by row: how often it is on the path from the root */
};

void ranking_init(struct ranking *ranking, const struct tally *tally, struct scope scope, enum counting counting)
{
    const struct profile *profile = tally->profile;
    struct ranked_stack *stacks = alloc_zeroed(profile->stacks.count, sizeof *stacks);
    for (size_t i = 0; i < tally_count(tally); i++) {
        struct usage usage = tally_usage(tally, i);
        if (!tally_in_scope(tally, usage.thread, scope)) continue;
        struct tallied counted = usage_counted(&usage, counting);
        tallied_add(&stacks[usage.stack].total, counted);
        tallied_add(&stacks[usage.wait ? profile->stacks.items[usage.stack].parent : usage.stack].own, counted);
    }
    for (uint32_t id = (uint32_t)profile->stacks.count - 1; id != STACK_EMPTY; id--) {
        if (!stacks[id].total.sum) continue;
        struct ranked_stack *parent = &stacks[profile->stacks.items[id].parent];
        tallied_add(&parent->total, stacks[id].total);
        stacks[id].next_sibling = EXCHANGE(parent->first_child, id);
    }
    *ranking = (struct ranking){profile, stacks};
}

void ranking_deinit(struct ranking *ranking)
{
    free(ranking->stacks);
}

static uint64_t key_of(const struct frame *frame, uint64_t seed)
{
    const char *strings[] = {frame->name, frame->file, frame->library};
    return map_hash(strings, sizeof strings, seed);
}

static bool *mark_function(const struct profile *profile, uint32_t frame)
{
    bool *marks = alloc_zeroed(profile->frames.count, sizeof *marks);
    uint64_t key = key_of(&profile->frames.items[frame], 0);
    for (size_t id = 0; id < profile->frames.count; id++) marks[id] = key_of(&profile->frames.items[id], 0) == key;
    return marks;
}

static bool is_subject(const struct walk *walk, uint32_t stack)
{
    return stack != STACK_EMPTY && walk->subject_frames[walk->ranking->profile->stacks.items[stack].frame];
}

/* The stack whose newest frame names the row in which `stack` counts, or the empty one for none. */
static uint32_t naming_stack(const struct walk *walk, uint32_t stack)
{
    uint32_t parent = walk->ranking->profile->stacks.items[stack].parent;
    switch (walk->grouping) {
    case GROUP_ITSELF:
    case GROUP_ITS_LINES: return is_subject(walk, stack) ? stack : STACK_EMPTY;
    case GROUP_ITS_CALLERS: return is_subject(walk, stack) ? parent : STACK_EMPTY;
    case GROUP_ITS_CALLEES: return is_subject(walk, parent) ? stack : STACK_EMPTY;
    default: return stack;
    }
}

static uint32_t number_frame(struct walk *walk, uint32_t id)
{
    const struct frame *frame = &walk->ranking->profile->frames.items[id];
    bool by_line = walk->grouping == GROUP_LINES || walk->grouping == GROUP_ITS_LINES;
    uint64_t key = key_of(frame, (uint64_t)walk->grouping << 32 | (by_line ? (uint32_t)frame->line : 0));
    if (!map_get(&walk->numbers, key)) {
        VEC_PUSH(walk->rows, (struct row){.kind = ROW_FRAME, .key = key, .frame = id});
        map_put(&walk->numbers, key, walk->rows->count);
    }
    return (uint32_t)map_get(&walk->numbers, key);
}

/* The index of the stack's row plus one, or 0. */
static uint32_t number_stack(struct walk *walk, uint32_t stack)
{
    uint32_t naming = naming_stack(walk, stack);
    if (naming == STACK_EMPTY) return 0;
    uint32_t frame = walk->ranking->profile->stacks.items[naming].frame;
    if (!walk->frame_numbers[frame]) walk->frame_numbers[frame] = number_frame(walk, frame);
    return walk->frame_numbers[frame];
}

static void enter(struct walk *walk, uint32_t stack)
{
    uint32_t number = number_stack(walk, stack);
    if (!number) return;
    struct row *row = &walk->rows->items[number - 1];
    tallied_add(&row->own, walk->ranking->stacks[stack].own);
    if (walk->open_calls[number - 1]++ == 0) tallied_add(&row->total, walk->ranking->stacks[stack].total);
}

/* Leaves the stack, and each ancestor that has no child left. Returns the next stack to enter. */
static uint32_t leave(struct walk *walk, uint32_t stack)
{
    for (; stack != STACK_EMPTY; stack = walk->ranking->profile->stacks.items[stack].parent) {
        uint32_t number = number_stack(walk, stack), sibling = walk->ranking->stacks[stack].next_sibling;
        if (number) walk->open_calls[number - 1]--;
        if (sibling != STACK_EMPTY) return sibling;
    }
    return STACK_EMPTY;
}

void ranking_group(const struct ranking *ranking, enum grouping grouping, uint32_t subject, row_list *rows)
{
    uint32_t stack = ranking->stacks[STACK_EMPTY].first_child;
    if (stack == STACK_EMPTY) return;
    const struct profile *profile = ranking->profile;
    AUTO_FREE uint32_t *frame_numbers = alloc_zeroed(profile->frames.count, sizeof *frame_numbers);
    AUTO_FREE uint32_t *open_calls = alloc_zeroed(rows->count + profile->frames.count, sizeof *open_calls);
    AUTO_FREE bool *subject_frames = mark_function(profile, subject);
    struct walk walk = {
        ranking, grouping, subject_frames, rows, .frame_numbers = frame_numbers, .open_calls = open_calls};
    while (stack != STACK_EMPTY) {
        enter(&walk, stack);
        uint32_t child = ranking->stacks[stack].first_child;
        stack = child != STACK_EMPTY ? child : leave(&walk, stack);
    }
    map_deinit(&walk.numbers);
}
