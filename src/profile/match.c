#include "profile/match.h"

#include <string.h>

#include "profile/label.h"
#include "util/alloc.h"
#include "util/text.h"

enum side {
    BEFORE,
    AFTER,
    SIDE_COUNT,
};

/* Frames that agree in name and file. */
struct group {
    struct frame frame;
    bool on[SIDE_COUNT];
};
typedef VEC(struct group) group_list;

struct rule {
    bool bare_name, base_file;
    bool joins_many; /* several methods may match one function on a side that has no class names */
};

/* The unmatched groups that agree under a rule. */
struct bucket {
    size_t counts[SIDE_COUNT], qualified[SIDE_COUNT];
    struct frame frames[SIDE_COUNT];
};

static uint64_t hash_both(const char *name, const char *file)
{
    return map_hash(name, strlen(name), map_hash(file, strlen(file), 0));
}

static const char *file_of(const struct frame *frame)
{
    return place_of(frame, (struct label_style){0}).file;
}

static uint32_t *group_frames(const struct profile *profile, enum side side, group_list *groups, struct map *index)
{
    uint32_t *numbers = alloc_zeroed(profile->frames.count, sizeof *numbers);
    for (size_t id = 0; id < profile->frames.count; id++) {
        struct frame frame = profile->frames.items[id];
        frame.line = frame.first_line = 0;
        uint64_t key = hash_both(frame.name, file_of(&frame));
        if (!groups->items || !map_get(index, key)) {
            VEC_PUSH(groups, (struct group){0});
            map_put(index, key, groups->count);
        }
        numbers[id] = (uint32_t)map_get(index, key) - 1;
        groups->items[numbers[id]].frame = frame;
        groups->items[numbers[id]].on[side] = true;
    }
    return numbers;
}

static bool bucket_matches(const struct bucket *bucket, struct rule rule)
{
    if (!bucket->counts[BEFORE] || !bucket->counts[AFTER]) return false;
    bool one_each = bucket->counts[BEFORE] == 1 && bucket->counts[AFTER] == 1;
    if (one_each && strcmp(bucket->frames[BEFORE].name, bucket->frames[AFTER].name) == 0) return true;
    return (one_each || rule.joins_many) && (!bucket->qualified[BEFORE] || !bucket->qualified[AFTER]);
}

/* The frame with the most specific name that is true of every group in the bucket. */
static struct frame bucket_frame(const struct bucket *bucket)
{
    enum side qualified = bucket->qualified[BEFORE] ? BEFORE : AFTER;
    return bucket->frames[bucket->counts[qualified] == 1 ? qualified : qualified == BEFORE ? AFTER : BEFORE];
}

static void apply_rule(group_list *groups, struct rule rule)
{
    AUTO_FREE struct bucket *buckets = alloc_zeroed(groups->count, sizeof *buckets);
    AUTO_FREE size_t *numbers = alloc_zeroed(groups->count, sizeof *numbers);
    CLEANUP(map_deinit) struct map index = {0};
    for (size_t i = 0; i < groups->count; i++) {
        const struct group *group = &groups->items[i];
        if (group->on[BEFORE] && group->on[AFTER]) continue;
        const char *bare = frame_bare_name(&group->frame);
        uint64_t key = hash_both(rule.bare_name ? bare : group->frame.name,
                                 rule.base_file ? text_base_name(file_of(&group->frame)) : "");
        if (!map_get(&index, key)) map_put(&index, key, index.count + 1);
        numbers[i] = map_get(&index, key);
        struct bucket *bucket = &buckets[numbers[i] - 1];
        enum side side = group->on[AFTER] ? AFTER : BEFORE;
        bucket->counts[side]++;
        bucket->qualified[side] += bare != group->frame.name;
        bucket->frames[side] = group->frame;
    }
    for (size_t i = 0; i < groups->count; i++)
        if (numbers[i] && bucket_matches(&buckets[numbers[i] - 1], rule))
            groups->items[i] = (struct group){bucket_frame(&buckets[numbers[i] - 1]), {true, true}};
}

void match_functions(struct profile *before, struct profile *after)
{
    static const struct rule rules[] = {
        {.base_file = true},
        {.bare_name = true, .base_file = true, .joins_many = true},
        {0},
        {.bare_name = true},
    };
    struct profile *sides[SIDE_COUNT] = {before, after};
    uint32_t *numbers[SIDE_COUNT];
    group_list groups = {0};
    CLEANUP(map_deinit) struct map index = {0};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        numbers[side] = group_frames(sides[side], side, &groups, &index);
    for (size_t i = 0; i < ARRAY_LENGTH(rules); i++) apply_rule(&groups, rules[i]);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        for (size_t id = 0; groups.items && id < sides[side]->frames.count; id++)
            sides[side]->frames.items[id] = groups.items[numbers[side][id]].frame;
        free(numbers[side]);
    }
    VEC_FREE(&groups);
}
