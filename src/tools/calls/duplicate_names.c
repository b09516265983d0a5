#include "tools/calls/duplicate_names.h"

#include "util/alloc.h"

struct duplicate {
    uint32_t common, frame;
    uint32_t column;
};

static const char *numbered(struct profile *profile, const char *name, size_t number)
{
    AUTO_FREE char *text = alloc_printf("%s#%zu", name, number);
    return profile_string(profile, text);
}

uint32_t duplicate_names_frame(struct duplicate_names *duplicates, struct profile *profile, uint32_t common,
                               const struct calls_function *function)
{
    uint64_t key = (uint64_t)common << 32 | function->digest;
    uintptr_t known = map_get(&duplicates->frames, key);
    if (known) return (uint32_t)known - 1;

    uintptr_t number = map_get(&duplicates->counts, common) + 1;
    struct frame own = profile->frames.items[common];
    if (number > 1) own.name = numbered(profile, own.name, number);
    uint32_t frame = profile_frame(profile, &own);
    map_put(&duplicates->counts, common, number);
    map_put(&duplicates->frames, key, frame + 1);
    VEC_PUSH(&duplicates->all, (struct duplicate){common, frame, function->column});
    return frame;
}

static int compare_duplicates(const void *left, const void *right)
{
    const struct duplicate *a = left, *b = right;
    if (a->common != b->common) return COMPARE(a->common, b->common);
    return a->column != b->column ? COMPARE(a->column, b->column) : COMPARE(a->frame, b->frame);
}

void duplicate_names_number(struct duplicate_names *duplicates, struct profile *profile)
{
    struct duplicate *all = duplicates->all.items;
    if (!all) return;
    qsort(all, duplicates->all.count, sizeof *all, compare_duplicates);
    for (size_t first = 0, count; first < duplicates->all.count; first += count) {
        count = map_get(&duplicates->counts, all[first].common);
        const char *name = profile->frames.items[all[first].common].name;
        for (size_t i = 0; i < count && count > 1; i++)
            profile->frames.items[all[first + i].frame].name = numbered(profile, name, i + 1);
    }
}

void duplicate_names_deinit(struct duplicate_names *duplicates)
{
    VEC_FREE(&duplicates->all);
    map_deinit(&duplicates->frames);
    map_deinit(&duplicates->counts);
}
