/*
 * A copy of one thread's stack that knows each frame's node. Every event is checked against the interpreter's own links
 * between frames, and where they differ the copy is rebuilt from them. That is how functions that were running at the
 * start get their place, and how a switch between greenlets is followed.
 */
#pragma once

#include "agent/calls/stopwatch.h"
#include "agent/calls/suspension.h"
#include "agent/calls/tree.h"
#include "agent/hash_table.h"

struct shadow {
    struct activation *top, *bottom, *end; /* the bottom one is the tree's root */
    struct stopwatch watch;
    struct tree tree;
    struct hash_table functions;
    struct suspension latest_await;
};

/* `thread` is the number of its struct calls_thread. Returns false if there is no room. */
bool shadow_init(struct shadow *shadow, uint32_t thread);
/* Needs the GIL. */
void shadow_deinit(struct shadow *shadow);

/* The time between these two is counted. The stack starts empty. */
void shadow_open(struct shadow *shadow, struct calls_thread *readings, clockid_t cpu_clock);
void shadow_close(struct shadow *shadow);

/* Makes the stack that of `frame`, whatever it held. Nothing counts as called. */
void shadow_reset(struct shadow *shadow, uint64_t frame);
size_t shadow_depth(const struct shadow *shadow);
bool shadow_is_in_builtin(const struct shadow *shadow, uint64_t frame);

/* The events. `frame` is the thread's newest. */
void shadow_enter(struct shadow *shadow, uint64_t frame);
/* `yielded` is the value that the frame yields, or 0 if it ends. */
void shadow_leave(struct shadow *shadow, uint64_t frame, uint64_t yielded);
void shadow_enter_builtin(struct shadow *shadow, uint64_t frame, uint32_t function);
/* Allows for a call that was not seen. */
void shadow_leave_builtin(struct shadow *shadow, uint64_t frame);
