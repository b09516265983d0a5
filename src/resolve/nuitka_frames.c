#include "resolve/nuitka_frames.h"

#include <string.h>

#include "binary/function_start.h"
#include "util/alloc.h"
#include "util/macros.h"

/* Compiled frames that follow each other, and the native frames between the eval calls around them. */
struct frame_group {
    struct placed_frame *frames;
    size_t count;
    const struct native_frame *natives;
    size_t begin, end;
    process_id pid;
};

void nuitka_frames_deinit(struct nuitka_frames *nuitka)
{
    VEC_FREE(&nuitka->covered);
    VEC_FREE(&nuitka->spare);
    map_deinit(&nuitka->functions);
}

bool nuitka_frames_cover(const struct nuitka_frames *nuitka, size_t native_index)
{
    return native_index < nuitka->covered.count && nuitka->covered.items[native_index];
}

static uint64_t function_key(const struct site *site)
{
    uint64_t start = module_function_start(site->module, site->address);
    return map_hash(&start, sizeof start, (uintptr_t)site->module);
}

uint32_t nuitka_frames_unlinked(struct nuitka_frames *nuitka, struct site *site)
{
    uintptr_t number = map_get(&nuitka->functions, function_key(site));
    return number ? (uint32_t)number - 1 : native_names_frames(nuitka->native, site).frames[0];
}

/* Compares the names. The symbol lacks class and file, so a match is kept for samples in which no frame is linked. */
static bool runs_function(struct nuitka_frames *nuitka, struct site *site, uint32_t python_frame)
{
    struct profile *profile = nuitka->native->profile;
    uint32_t native_frame = native_names_frames(nuitka->native, site).frames[0];
    struct frame frame = profile->frames.items[python_frame];
    const char *dot = strrchr(frame.name, '.');
    if (strcmp(dot ? dot + 1 : frame.name, profile->frames.items[native_frame].name) != 0) return false;
    frame.line = frame.first_line;
    if (!map_get(&nuitka->functions, function_key(site)))
        map_put(&nuitka->functions, function_key(site), profile_frame(profile, &frame) + 1);
    return true;
}

static size_t next_function(struct nuitka_frames *nuitka, const struct frame_group *group, size_t before)
{
    while (before-- > group->begin)
        if (native_names_role(nuitka->native, group->natives[before].site) == ROLE_NUITKA) return before;
    return HOST_UNKNOWN;
}

static size_t innermost_candidate(struct nuitka_frames *nuitka, const struct frame_group *group)
{
    size_t index = group->begin;
    while (index < group->end && !native_names_may_be_nuitka(nuitka->native, group->natives[index].site)) index++;
    return index;
}

static void cover(struct nuitka_frames *nuitka, size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++) nuitka->covered.items[i] = true;
}

/*
 * A function that calls anything has a frame, so only the innermost can lack one. A frame can lack a native function,
 * and so a known place: a class body's does, and that of a generator that is being resumed or is delegating.
 */
static bool place_by_name(struct nuitka_frames *nuitka, const struct frame_group *group)
{
    size_t host = HOST_UNKNOWN, next = next_function(nuitka, group, group->end);
    for (size_t i = group->count; i--;) {
        uint32_t frame;
        if (next != HOST_UNKNOWN && python_names_frame(nuitka->python, group->pid, group->frames[i].entry, &frame) &&
            runs_function(nuitka, group->natives[next].site, frame)) {
            host = next;
            cover(nuitka, host, host + 1);
            next = next_function(nuitka, group, host);
        } else if (host == HOST_UNKNOWN) {
            return false;
        } else {
            cover(nuitka, next == HOST_UNKNOWN ? innermost_candidate(nuitka, group) : next + 1, host);
        }
        group->frames[i].host = host;
    }
    return next == HOST_UNKNOWN || next_function(nuitka, group, next) == HOST_UNKNOWN;
}

/* The fallback: all the frames share the innermost possible host, and the native frames among them are hidden. */
static void place_together(struct nuitka_frames *nuitka, const struct frame_group *group, bool is_bounded,
                           size_t older_host)
{
    size_t innermost = innermost_candidate(nuitka, group);
    cover(nuitka, innermost, group->end);
    for (size_t i = 0; i < group->count; i++)
        group->frames[i].host = is_bounded && innermost < group->end ? innermost : older_host;
}

static void place_group(struct nuitka_frames *nuitka, const struct merge *merge, size_t first, size_t end,
                        process_id pid)
{
    struct placed_frame *frames = merge->frames.items;
    if (first && frames[first - 1].host == HOST_UNKNOWN) return;
    size_t older_host = end < merge->frames.count ? frames[end].host : HOST_UNKNOWN;
    struct frame_group group = {frames + first,
                                end - first,
                                merge->natives->items,
                                first ? frames[first - 1].host + 1 : 0,
                                MIN(older_host, merge->native_count),
                                pid};
    bool is_bounded =
        older_host != HOST_UNKNOWN || (end == merge->frames.count && merge->natives_whole && merge->entries_whole);
    if (!is_bounded || !place_by_name(nuitka, &group)) place_together(nuitka, &group, is_bounded, older_host);
}

static bool is_compiled(const struct snapshot_entry *entry)
{
    return entry->kind == ENTRY_COMPILED_FRAME;
}

static void insert_compiled(struct nuitka_frames *nuitka, struct merge *merge)
{
    nuitka->spare.count = 0;
    for (size_t i = 0, placed = 0; i < merge->entry_count; i++) {
        const struct snapshot_entry *entry = &merge->entries[i];
        if (is_compiled(entry))
            VEC_PUSH(&nuitka->spare, (struct placed_frame){entry, HOST_UNKNOWN});
        else if (placed < merge->frames.count && merge->frames.items[placed].entry == entry)
            VEC_PUSH(&nuitka->spare, merge->frames.items[placed++]);
    }
    nuitka->spare = EXCHANGE(merge->frames, nuitka->spare);
}

void nuitka_frames_place(struct nuitka_frames *nuitka, struct merge *merge, process_id pid)
{
    nuitka->covered.count = 0;
    if (!merge->has_compiled) return;
    insert_compiled(nuitka, merge);
    while (nuitka->covered.count < merge->natives->count) VEC_PUSH(&nuitka->covered, false);
    for (size_t first = 0, end = 0; first < merge->frames.count; first = ++end) {
        while (end < merge->frames.count && is_compiled(merge->frames.items[end].entry)) end++;
        if (end > first) place_group(nuitka, merge, first, end, pid);
    }
}
