/*
 * Deciding which native frame runs each Python frame: its host. Both lists are innermost first.
 *
 * Where the interpreter leaves a marker in each eval call's C frame, the host is the native frame that spans that
 * address, whatever its name. Older versions make one eval call for each frame, so the two are paired in order.
 *
 * A greenlet's Python frames end at its own root. The C stack goes on, with leftovers of the greenlet that started
 * it or of others. Those frames are not its callers.
 */
#pragma once

#include "pyprof/layout.h"
#include "pyprof/snapshot.h"
#include "unwind/unwind.h"

/* The frame's eval call lies beyond what was unwound. */
#define HOST_UNKNOWN SIZE_MAX

struct placed_frame {
    const struct snapshot_entry *entry;
    size_t host; /* an index into the native stack; never less than that of the frame before */
};

typedef VEC(size_t) index_list;
typedef VEC(struct placed_frame) placed_frames;

struct merge {
    /* In: */
    enum eval_style style;
    const struct snapshot_entry *entries;
    size_t entry_count;
    bool entries_whole;
    const native_stack *natives;
    bool natives_whole;
    index_list evals; /* the native frames of the eval function; read only for EVAL_UNMARKED, and overwritten */
    index_list greenlet_frames; /* the native frames of the greenlet library */
    /* Out: */
    size_t native_count; /* how many native frames belong to the stack */
    bool in_greenlet;    /* they end at its root, and natives_whole has been set */
    bool has_compiled;   /* there are frames of Nuitka's, which `frames` lacks: see nuitka_frames.h */
    placed_frames frames;
};

/* Returns false if the two stacks contradict each other. Every frame is then listed, with an unknown host. */
bool merge_place(struct merge *merge);
void merge_deinit(struct merge *merge);
