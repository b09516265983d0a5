#include "resolve/merge.h"

#include "util/alloc.h"
#include "util/macros.h"

/* An older marker has a higher address, so the search goes on from `*cursor`. */
static size_t host_of_marker(const struct merge *merge, size_t *cursor, uint64_t marker)
{
    const native_stack *natives = merge->natives;
    for (size_t index = *cursor; index < merge->native_count; index++) {
        if (marker < natives->items[index].sp || marker >= natives->items[index].cfa) continue;
        *cursor = index;
        return index;
    }
    *cursor = merge->native_count;
    return HOST_UNKNOWN;
}

static void list_frames(struct merge *merge)
{
    merge->frames.count = 0;
    merge->has_compiled = false;
    for (size_t i = 0; i < merge->entry_count; i++) {
        if (merge->entries[i].kind == ENTRY_COMPILED_FRAME)
            merge->has_compiled = true;
        else if (merge->entries[i].kind != ENTRY_MARKER)
            VEC_PUSH(&merge->frames, (struct placed_frame){&merge->entries[i], HOST_UNKNOWN});
    }
}

/* In the entries, each marker comes after the frames that its eval call runs. */
static void place_by_marker(struct merge *merge)
{
    size_t cursor = 0, placed = 0, seen = 0;
    for (size_t i = 0; i < merge->entry_count; i++) {
        if (merge->entries[i].kind == ENTRY_COMPILED_FRAME) continue;
        if (merge->entries[i].kind != ENTRY_MARKER) {
            /* C code passes a throw() through these generators to the newest one, so they share that one's host. */
            if (merge->entries[i].kind == ENTRY_RESTING_FRAME && placed == seen && placed)
                merge->frames.items[placed++].host = merge->frames.items[seen - 1].host;
            seen++;
        } else if (placed < seen) {
            size_t host = host_of_marker(merge, &cursor, merge->entries[i].value);
            while (placed < seen) merge->frames.items[placed++].host = host;
        }
    }
}

static void list_marked_evals(struct merge *merge)
{
    size_t cursor = 0;
    merge->evals.count = 0;
    for (size_t i = 0; i < merge->entry_count; i++)
        if (merge->entries[i].kind == ENTRY_MARKER)
            VEC_PUSH(&merge->evals, host_of_marker(merge, &cursor, merge->entries[i].value));
}

/* Without `resting_too`, a resting frame goes with the next newer one, and is dropped if there is none. */
static void pair_from(struct merge *merge, size_t eval, bool resting_too)
{
    size_t kept = 0;
    VEC_EACH (frame, &merge->frames) {
        if (resting_too || frame->entry->kind == ENTRY_FRAME) eval++;
        if (!eval) continue;
        frame->host = eval <= merge->evals.count ? merge->evals.items[eval - 1] : HOST_UNKNOWN;
        merge->frames.items[kept++] = *frame;
    }
    merge->frames.count = kept;
}

/* The newest eval call has no frame while it starts and while it ends, so there may be one call too many. */
static bool place_by_order(struct merge *merge)
{
    if (!merge->entries_whole || (merge->style == EVAL_UNMARKED && !merge->natives_whole)) {
        pair_from(merge, 0, true);
        return true;
    }
    size_t calls = merge->evals.count, all = merge->frames.count, running = 0;
    /* A greenlet has a cframe of its own, which is in no eval call. */
    while (merge->in_greenlet && calls && merge->evals.items[calls - 1] >= merge->native_count) calls--;
    VEC_EACH (frame, &merge->frames) running += frame->entry->kind == ENTRY_FRAME;
    bool resting_too = calls >= all;
    size_t spare = calls - (resting_too ? all : running);
    if (spare > 1) return false;
    pair_from(merge, spare, resting_too);
    return true;
}

static bool place(struct merge *merge)
{
    list_frames(merge);
    bool placed = true;
    if (merge->style == EVAL_UNMARKED || merge->style == EVAL_CFRAME_LIST)
        placed = place_by_order(merge);
    else
        place_by_marker(merge);

    bool all_hosted = !merge->frames.count || VEC_LAST(&merge->frames).host != HOST_UNKNOWN;
    if (placed && (all_hosted || !merge->natives_whole || !merge->entries_whole)) return true;
    list_frames(merge);
    return false;
}

/* The greenlet was started by the newest call out of its library within which all the Python frames fit. */
static bool place_in_greenlet(struct merge *merge)
{
    enum {
        MOST_TRIED = 16
    };
    bool natives_whole = EXCHANGE(merge->natives_whole, true);
    merge->in_greenlet = true;
    for (size_t i = 0; merge->entries_whole && i < MIN(merge->greenlet_frames.count, MOST_TRIED); i++) {
        merge->native_count = merge->greenlet_frames.items[i];
        if (merge->native_count && place(merge)) return true;
    }
    merge->natives_whole = natives_whole;
    merge->in_greenlet = false;
    return false;
}

bool merge_place(struct merge *merge)
{
    merge->native_count = merge->natives->count;
    if (merge->style == EVAL_CFRAME_LIST) list_marked_evals(merge);
    if (place_in_greenlet(merge)) return true;
    merge->native_count = merge->natives->count;
    return place(merge);
}

void merge_deinit(struct merge *merge)
{
    VEC_FREE(&merge->greenlet_frames);
    VEC_FREE(&merge->evals);
    VEC_FREE(&merge->frames);
}
