/*
 * The agent's copy of one thread's stack, with the tree node of each frame. Every event is checked against the
 * interpreter's own links between frames, and where they differ the copy is rebuilt from them. That is how functions
 * that were already running at the start get their nodes, and how a switch between greenlets is followed.
 */
#pragma once

#include "agent/calls/suspension.h"
#include "agent/calls/thread_timer.h"
#include "agent/calls/tree.h"
#include "agent/hash_table.h"

struct call_stack {
    struct activation *top, *bottom, *end; /* the bottom one is the tree's root */
    struct thread_timer timer;
    struct tree tree;
    struct hash_table functions;
    struct suspension latest_await;
};

/* `thread` is the number of its struct calls_thread. Returns false if there is no room. */
bool call_stack_init(struct call_stack *stack, uint32_t thread);
/* Needs the GIL. */
void call_stack_deinit(struct call_stack *stack);

/* The time between these two is counted. The stack starts empty. */
void call_stack_open(struct call_stack *stack, struct calls_thread *readings, clockid_t cpu_clock);
void call_stack_close(struct call_stack *stack);

/* Rebuilds the stack so that it ends in `frame`. No call is counted for that. */
void call_stack_reset(struct call_stack *stack, uint64_t frame);
size_t call_stack_depth(const struct call_stack *stack);
bool call_stack_is_in_builtin(const struct call_stack *stack, uint64_t frame);

/* The events. `frame` is the thread's newest. */
void call_stack_enter(struct call_stack *stack, uint64_t frame);
/* `yielded` is the value that the frame yields, or 0 if it ends. */
void call_stack_leave(struct call_stack *stack, uint64_t frame, uint64_t yielded);
void call_stack_enter_builtin(struct call_stack *stack, uint64_t frame, uint32_t function);
/* Also safe if the start of the call was not seen. */
void call_stack_leave_builtin(struct call_stack *stack, uint64_t frame);
