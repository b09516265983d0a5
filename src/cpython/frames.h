/* Walking one thread state's frames, a step at a time. It allocates nothing, and the caller bounds the steps.
 * The BPF program compiles this too. */
#pragma once

#include "cpython/memory.h"
#include "pyprof/layout.h"
#include "pyprof/snapshot.h"

/* Values of a frame's owner. From OWNER_SHIM on, the frame is not a Python function's. */
enum {
    OWNER_GENERATOR = 1,
    OWNER_SHIM = 3
};

/*
 * Code from CPython's JIT does not keep its frame's instruction up to date. A walk sets these bits in an instruction
 * that is not negative, and resolve/jit_frames.h decides whether it still gives a line.
 */
enum {
    INSTRUCTION_IN_EXECUTOR = 1 << 30,   /* such code runs this frame */
    INSTRUCTION_HAS_EXECUTORS = 1 << 29, /* it may run this frame, or a newer one of the same eval call */
    INSTRUCTION_JIT_BITS = INSTRUCTION_IN_EXECUTOR | INSTRUCTION_HAS_EXECUTORS
};

static inline bool frame_takes_jit_bits(const struct snapshot_entry *entry)
{
    return entry->kind != ENTRY_MARKER && entry->kind != ENTRY_COMPILED_FRAME && entry->instruction >= 0;
}

static inline int32_t frame_jit_bits(const struct snapshot_entry *entry)
{
    return frame_takes_jit_bits(entry) ? entry->instruction & INSTRUCTION_JIT_BITS : 0;
}

static inline void frame_add_jit_bits(struct snapshot_entry *entry, int32_t bits)
{
    if (frame_takes_jit_bits(entry)) entry->instruction |= bits;
}

struct frame_walk {
    uint64_t frame;
    uint64_t cframe, root_cframe;
    uint64_t series_end;                          /* the newest frame of the next older cframe */
    uint64_t checkpoint_frame, checkpoint_cframe; /* a place passed earlier; reaching it again means a cycle */
    uint64_t chunk;                               /* of the data stack: the one in use */
    uint64_t unchecked_end; /* while the links are being checked: the oldest frame found in that chunk */
    uint32_t steps;
    bool in_executor; /* whether JIT code runs the next frame */
};

enum walk_step {
    WALK_ENTRY,   /* it stored an entry; a frame's value is the address of its code */
    WALK_SKIPPED, /* it passed a frame that CPython itself hides */
    WALK_DONE,
    WALK_BROKEN, /* the links are unreadable or contradict each other, as for a moment during a call */
};

/* Reads one frame without following its link, so it also serves for a suspended generator. */
enum walk_step frame_read(const struct layout *layout, struct memory *memory, uint64_t frame,
                          struct snapshot_entry *entry);

/* Returns false if the thread state is broken from the start. */
bool frame_walk_begin(struct frame_walk *walk, const struct layout *layout, struct memory *memory, uint64_t tstate);
enum walk_step frame_walk_next(struct frame_walk *walk, const struct layout *layout, struct memory *memory,
                               struct snapshot_entry *entry);
