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
enum {
    REFERENCE_TAG_BITS = 3
};

struct frame_walk {
    uint64_t frame;
    uint64_t cframe, root_cframe;
    uint64_t series_end;                        /* the newest frame of the next older cframe */
    uint64_t milestone_frame, milestone_cframe; /* a place passed earlier: to meet it again is to be in a cycle */
    uint64_t chunk;                             /* of the data stack: the one in use */
    uint64_t unexplained_end;                   /* while the links are in doubt: the oldest frame found in that chunk */
    uint32_t steps;
};

enum walk_step {
    WALK_ENTRY,   /* it stored an entry; a frame's value is the address of its code */
    WALK_SKIPPED, /* it passed a frame that CPython itself hides */
    WALK_DONE,
    WALK_BROKEN, /* the links are unreadable or contradict each other, as for a moment during a call */
};

/* One frame, on any chain or none. */
enum walk_step frame_read(const struct layout *layout, struct memory *memory, uint64_t frame,
                          struct snapshot_entry *entry);

/* Returns false if the thread state is broken from the start. */
bool frame_walk_begin(struct frame_walk *walk, const struct layout *layout, struct memory *memory, uint64_t tstate);
enum walk_step frame_walk_next(struct frame_walk *walk, const struct layout *layout, struct memory *memory,
                               struct snapshot_entry *entry);
