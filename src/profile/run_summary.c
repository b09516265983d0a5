#include "profile/run_summary.h"

#include <string.h>

#include "util/alloc.h"

/* What the summary needs to know of a stack. It is computed from the parent's. */
struct digest {
    const struct frame *leaf, *python;
    bool marked;
};

void run_summary_deinit(struct run_summary *summary)
{
    VEC_FREE(&summary->spots);
    map_deinit(&summary->numbers);
}

static struct digest *digest_stacks(const struct profile *profile)
{
    struct digest *digests = alloc_zeroed(profile->stacks.count, sizeof *digests);
    for (size_t id = 1; id < profile->stacks.count; id++) {
        const struct frame *frame = &profile->frames.items[profile->stacks.items[id].frame];
        struct digest *digest = &digests[id];
        *digest = digests[profile->stacks.items[id].parent];
        if (frame->kind == FRAME_FAILURE) digest->marked = true;
        if (frame->kind != FRAME_FAILURE || !digest->leaf) digest->leaf = frame;
        if (frame->kind == FRAME_PYTHON) digest->python = frame;
    }
    return digests;
}

static struct hot_spot *spot_of(struct run_summary *summary, const struct profile *profile, const struct digest *digest)
{
    const struct frame *frames = profile->frames.items, *python = digest->python ? digest->python : digest->leaf;
    const char *names[] = {digest->leaf->name, digest->leaf->library, python->name, python->file};
    uint64_t key = map_hash(names, sizeof names, 0);
    if (!map_get(&summary->numbers, key)) {
        VEC_PUSH(&summary->spots, (struct hot_spot){(uint32_t)(digest->leaf - frames), (uint32_t)(python - frames), 0});
        map_put(&summary->numbers, key, summary->spots.count);
    }
    return &summary->spots.items[map_get(&summary->numbers, key) - 1];
}

void run_summary_add_entries(struct run_summary *summary, const struct profile *profile)
{
    AUTO_FREE struct digest *digests = digest_stacks(profile);
    VEC_EACH (entry, &profile->entries) {
        const struct digest *digest = &digests[entry->stack];
        uint64_t samples = entry->weights[WEIGHT_SAMPLES];
        summary->samples += samples;
        if (digest->marked && strcmp(digest->leaf->name, PROFILE_UNSAMPLED) == 0) {
            summary->unsampled += samples;
        } else {
            summary->marked += digest->marked ? samples : 0;
            summary->cpu += entry->weights[WEIGHT_CPU];
        }
        if (digest->leaf) spot_of(summary, profile, digest)->samples += samples;
    }
}

void run_summary_add_all(struct run_summary *summary, const struct profile *profile)
{
    run_summary_add_entries(summary, profile);
    for (int kind = 0; kind < TIME_KIND_COUNT; kind++) summary->split[kind] += profile->split[kind];
}
