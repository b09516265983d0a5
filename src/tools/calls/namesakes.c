#include "tools/calls/namesakes.h"

#include "util/alloc.h"

struct namesake {
    uint32_t common, frame;
    uint32_t column;
};

static const char *numbered(struct profile *profile, const char *name, size_t number)
{
    AUTO_FREE char *text = alloc_printf("%s#%zu", name, number);
    return profile_string(profile, text);
}

uint32_t namesakes_frame(struct namesakes *namesakes, struct profile *profile, uint32_t common,
                         const struct calls_function *function)
{
    uint64_t key = (uint64_t)common << 32 | function->digest;
    uintptr_t known = map_get(&namesakes->frames, key);
    if (known) return (uint32_t)known - 1;

    uintptr_t number = map_get(&namesakes->counts, common) + 1;
    struct frame own = profile->frames.items[common];
    if (number > 1) own.name = numbered(profile, own.name, number);
    uint32_t frame = profile_frame(profile, &own);
    map_put(&namesakes->counts, common, number);
    map_put(&namesakes->frames, key, frame + 1);
    VEC_PUSH(&namesakes->all, (struct namesake){common, frame, function->column});
    return frame;
}

static int compare_namesakes(const void *left, const void *right)
{
    const struct namesake *a = left, *b = right;
    if (a->common != b->common) return COMPARE(a->common, b->common);
    return a->column != b->column ? COMPARE(a->column, b->column) : COMPARE(a->frame, b->frame);
}

void namesakes_number(struct namesakes *namesakes, struct profile *profile)
{
    struct namesake *all = namesakes->all.items;
    if (!all) return;
    qsort(all, namesakes->all.count, sizeof *all, compare_namesakes);
    for (size_t first = 0, count; first < namesakes->all.count; first += count) {
        count = map_get(&namesakes->counts, all[first].common);
        const char *name = profile->frames.items[all[first].common].name;
        for (size_t i = 0; i < count && count > 1; i++)
            profile->frames.items[all[first + i].frame].name = numbered(profile, name, i + 1);
    }
}

void namesakes_deinit(struct namesakes *namesakes)
{
    VEC_FREE(&namesakes->all);
    map_deinit(&namesakes->frames);
    map_deinit(&namesakes->counts);
}
