#include "agent/calls/shadow.h"

#include <stddef.h>
#include <stdlib.h>

#include "agent/calls/functions.h"
#include "agent/calls/globals.h"
#include "agent/calls/open_calls.h"
#include "agent/calls/python.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    FIRST_CAPACITY = 64,
    MOST_FRAMES = 1 << 24,
    NEAR_TOP = 8,   /* how far down a frame is looked for, before the whole stack is rebuilt */
    KEPT_DEPTH = 8, /* the outer frames that a stack keeps when there are too many stacks */
};

enum role {
    ROLE_RUNNING,
    ROLE_BUILTIN, /* its frame is its caller's */
    ROLE_PASSING, /* a generator that hands a throw() on to another, and gets no events meanwhile */
};

struct activation {
    uint64_t frame;
    uint64_t start;     /* 0 if that was not seen, or if the open call has it */
    uint32_t open_call; /* or 0 */
    uint32_t node, function;
    uint32_t cut; /* the CALLS_TRUNCATED node above `node`, or 0 */
    enum role role;
};

static struct calls_node *top_node(const struct shadow *shadow)
{
    return &session.body->nodes[shadow->top->node];
}

static void set_top(struct shadow *shadow, struct activation *top)
{
    shadow->top = top;
    shadow->watch.readings->node = top->node;
}

__attribute__((noinline)) static bool make_room(struct shadow *shadow, size_t more)
{
    size_t depth = shadow_depth(shadow), capacity = 2 * (depth + more);
    if (more < (size_t)(shadow->end - shadow->top)) return true;
    struct activation *bottom = reallocarray(shadow->bottom, capacity, sizeof *bottom);
    if (!bottom) {
        session_note(CALLS_LOST);
        return false;
    }
    shadow->bottom = bottom;
    shadow->top = bottom + depth;
    shadow->end = bottom + capacity;
    return true;
}

/* Under a cut, only the caller and the callee are told apart: that keeps their counts exact in little room. */
static bool place_under(struct tree *tree, struct activation *callee, uint32_t cut, uint32_t ceiling)
{
    uint32_t caller = callee[-1].function;
    uint32_t parent = cut && caller != CALLS_ROOT ? tree_child(tree, cut, caller, ceiling) : cut;
    callee->cut = cut;
    callee->node = parent ? tree_child(tree, parent, callee->function, ceiling) : 0;
    return callee->node != 0;
}

__attribute__((noinline)) static void place_truncated(struct shadow *shadow, struct activation *callee)
{
    struct tree *tree = &shadow->tree;
    uint32_t cut = callee[-1].cut, ceiling = session.settings.most_stacks + CALLS_SPARE_NODES / 2;
    if (!cut) {
        ptrdiff_t callers = callee - 1 - shadow->bottom;
        bool too_deep = callers == CALLS_MOST_DEPTH;
        session_note(too_deep ? CALLS_TOO_DEEP : CALLS_TOO_MANY_STACKS);
        uint32_t kept = shadow->bottom[too_deep ? callers : MIN(callers, KEPT_DEPTH)].node;
        cut = tree_child(tree, kept, CALLS_TRUNCATED, ceiling);
    }
    if (place_under(tree, callee, cut, ceiling)) return;
    if (place_under(tree, callee, tree->truncated, ceiling + CALLS_SPARE_NODES / 2)) return;
    session_note(CALLS_LOST);
    callee->node = tree->truncated;
}

/* There must be room. */
static void push(struct shadow *shadow, uint64_t frame, uint32_t function, enum role role)
{
    struct activation *caller = shadow->top, *callee = caller + 1;
    bool whole = !caller->cut && caller < shadow->bottom + CALLS_MOST_DEPTH;
    uint32_t node = whole ? tree_child(&shadow->tree, caller->node, function, session.settings.most_stacks) : 0;
    *callee = (struct activation){.frame = frame, .node = node, .function = function, .role = role};
    if (!node) place_truncated(shadow, callee);
    set_top(shadow, callee);
}

static struct activation *find_near_top(const struct shadow *shadow, uint64_t frame)
{
    for (ptrdiff_t i = 0; i < NEAR_TOP && i < shadow->top - shadow->bottom; i++)
        if (shadow->top[-i].frame == frame) return shadow->top - i;
    return frame ? NULL : shadow->bottom;
}

static uint64_t now(const struct shadow *shadow)
{
    return stopwatch_now(&shadow->watch);
}

static void stop_clock(const struct shadow *shadow, struct activation *activation)
{
    if (activation->open_call) suspension_stop_clock(activation->open_call, now(shadow));
    if (!activation->start) return;
    struct calls_node *node = &session.body->nodes[activation->node];
    uint64_t duration = calls_excess(now(shadow), activation->start);
    node->entered = activation->start = 0;
    calls_add_time(node, duration, duration);
}

/* Ends the calls above `top`. */
static void pop_to(struct shadow *shadow, struct activation *top)
{
    for (struct activation *ended = shadow->top; ended > top; ended--) {
        stop_clock(shadow, ended);
        if (ended->open_call) open_calls_remove(ended->open_call);
    }
    set_top(shadow, top);
}

/* A built-in function has no frame of its own, so its open call goes by the address after its caller's. */
static uint64_t key_of(uint64_t frame, enum role role)
{
    return frame + (role == ROLE_BUILTIN);
}

static void open_call_for(struct activation *activation)
{
    activation->open_call = open_calls_add(key_of(activation->frame, activation->role));
    if (!activation->open_call) return;
    struct calls_open_call *call = open_calls_get(activation->open_call);
    call->node = activation->node;
    call->counted = activation->start != 0;
    call->since = activation->start;
    session.body->nodes[activation->node].entered = activation->start = 0;
}

/* Empties the copy for another greenlet. Its calls go on, off the stack, and the outermost holds their wait. */
__attribute__((noinline)) static void suspend_all(struct shadow *shadow)
{
    uint32_t chain = 0;
    struct activation *outermost = shadow->bottom + 1;
    session_note(CALLS_SWITCHED);
    for (struct activation *each = shadow->top; each >= outermost; each--) {
        if (!each->open_call && each->role != ROLE_PASSING && (each->start || each == outermost)) open_call_for(each);
        if (!each->open_call) stop_clock(shadow, each);
        chain = suspension_extend(&shadow->tree, chain, each->function);
    }
    if (outermost->open_call) suspension_begin_wait(outermost->open_call, chain, now(shadow));
    set_top(shadow, shadow->bottom);
}

/* The open call that an activation had before it left the stack, or 0. */
static uint32_t find_open_call(const struct activation *activation)
{
    uint32_t call = open_calls_find(key_of(activation->frame, activation->role));
    return call && session.body->nodes[open_calls_get(call)->node].function == activation->function ? call : 0;
}

static void resume_top(struct shadow *shadow, uint32_t call)
{
    shadow->top->open_call = call;
    if (call) suspension_resume(call, shadow->top->node, now(shadow));
}

/* Instrumented bytecode hides that a frame only passes a throw() on, but its open call shows it. */
static void push_found(struct shadow *shadow, struct activation found)
{
    push(shadow, found.frame, functions_of_frame(&shadow->functions, found.frame), found.role);
    uint32_t call = find_open_call(shadow->top);
    if (call && open_calls_get(call)->yielded) shadow->top->role = ROLE_PASSING;
    if (shadow->top->role != ROLE_PASSING) resume_top(shadow, call);
}

/* How the stack of a frame differs from the copy. */
struct difference {
    struct activation *shared; /* the newest that both have */
    size_t missing;            /* the frames above it */
    uint64_t oldest;           /* of those */
};

static struct difference compare(const struct shadow *shadow, uint64_t frame)
{
    struct difference found = {0};
    for (size_t i = 0; i < MOST_FRAMES; i++, frame = python_caller(frame)) {
        found.shared = find_near_top(shadow, frame);
        if (found.shared) return found;
        enum frame_state state = python_frame_state(frame);
        found.missing += state != FRAME_HIDDEN;
        if (state != FRAME_HIDDEN) found.oldest = frame;
        if (state == FRAME_UNLINKED) return (struct difference){shadow->top, found.missing, frame};
    }
    found.shared = shadow->bottom;
    return found;
}

/* Makes the copy end in `last`, or in the built-in function that it is calling. The event is of the frame `newest`. */
__attribute__((noinline)) static void follow(struct shadow *shadow, uint64_t last, uint64_t newest)
{
    struct difference found = compare(shadow, last);
    size_t missing = found.missing;
    if (found.shared == shadow->bottom && shadow_depth(shadow) &&
        shadow->bottom[1].frame != (missing ? found.oldest : newest))
        suspend_all(shadow);
    else
        pop_to(shadow, found.shared);
    if (!missing || !make_room(shadow, missing)) return;

    uint64_t frame = last;
    for (struct activation *next = shadow->top + missing; next > shadow->top; frame = python_caller(frame)) {
        enum frame_state state = python_frame_state(frame);
        if (state != FRAME_HIDDEN)
            *next-- = (struct activation){.frame = frame, .role = state == FRAME_RUNNING ? ROLE_RUNNING : ROLE_PASSING};
    }
    while (missing--) push_found(shadow, shadow->top[1]);
}

static bool push_if_room(struct shadow *shadow, uint64_t frame, uint32_t function, enum role role)
{
    if (shadow->top + 1 == shadow->end && !make_room(shadow, 1)) return false;
    push(shadow, frame, function, role);
    return true;
}

static void count_call(struct shadow *shadow)
{
    struct calls_node *node = top_node(shadow);
    node->calls++;
    node->entered = shadow->top->start = now(shadow);
}

__attribute__((noinline)) static void count_resumable(struct shadow *shadow)
{
    if (python_has_started(shadow->top->frame)) {
        top_node(shadow)->resumptions++;
        resume_top(shadow, find_open_call(shadow->top));
    } else {
        count_call(shadow);
    }
    if (!shadow->top->open_call) open_call_for(shadow->top);
}

void shadow_enter(struct shadow *shadow, uint64_t frame)
{
    stopwatch_lap(&shadow->watch, top_node(shadow));
    uint64_t caller = python_caller(frame);
    if (shadow->top->frame != caller) follow(shadow, caller, frame);
    if (!push_if_room(shadow, frame, functions_of_frame(&shadow->functions, frame), ROLE_RUNNING)) return;
    if (python_is_resumable(python_code(frame)))
        count_resumable(shadow);
    else
        count_call(shadow);
}

bool shadow_is_in_builtin(const struct shadow *shadow, uint64_t frame)
{
    return shadow->top->frame == frame && shadow->top->role == ROLE_BUILTIN;
}

/* The frame is in the copy only if its greenlet has had an event since it was switched to. */
__attribute__((noinline)) static bool bring_to_top(struct shadow *shadow, uint64_t frame)
{
    struct activation *known = find_near_top(shadow, frame);
    if (known && known->role == ROLE_BUILTIN) known--;
    if (known && known->frame == frame) {
        pop_to(shadow, known);
        return true;
    }
    follow(shadow, python_caller(frame), frame);
    if (!push_if_room(shadow, frame, functions_of_frame(&shadow->functions, frame), ROLE_RUNNING)) return false;
    resume_top(shadow, find_open_call(shadow->top));
    return true;
}

void shadow_leave(struct shadow *shadow, uint64_t frame, uint64_t yielded)
{
    stopwatch_lap(&shadow->watch, top_node(shadow));
    if ((shadow->top->frame != frame || shadow->top->role == ROLE_BUILTIN) && !bring_to_top(shadow, frame)) return;
    struct activation *left = shadow->top, *receiver = left - 1;
    while (receiver->role == ROLE_PASSING) receiver--;
    if (yielded && !left->open_call) open_call_for(left);
    if (yielded && left->open_call)
        suspension_yield(&shadow->latest_await, &shadow->tree, EXCHANGE(left->open_call, 0), yielded, receiver->frame,
                         now(shadow));
    pop_to(shadow, receiver);
}

/* Ends a built-in function's call in which its greenlet was switched away from. */
__attribute__((noinline)) static void end_suspended_builtin(const struct shadow *shadow, uint64_t frame)
{
    uint32_t call = open_calls_find(key_of(frame, ROLE_BUILTIN));
    if (!call) return;
    suspension_stop_clock(call, now(shadow));
    open_calls_remove(call);
}

void shadow_leave_builtin(struct shadow *shadow, uint64_t frame)
{
    stopwatch_lap(&shadow->watch, top_node(shadow));
    if (shadow->top->frame != frame) follow(shadow, frame, frame);
    if (shadow->top->role == ROLE_BUILTIN)
        pop_to(shadow, shadow->top - 1);
    else if (shadow->top->open_call)
        end_suspended_builtin(shadow, frame);
}

void shadow_enter_builtin(struct shadow *shadow, uint64_t frame, uint32_t function)
{
    shadow_leave_builtin(shadow, frame);
    if (push_if_room(shadow, frame, function, ROLE_BUILTIN)) count_call(shadow);
}

/* Frames have come and gone unseen, so an address alone proves nothing. */
static struct activation *find_survivor(struct shadow *shadow, uint64_t frame)
{
    for (size_t i = 0; frame && shadow_depth(shadow) && i < MOST_FRAMES; i++, frame = python_caller(frame)) {
        struct activation *found = find_near_top(shadow, frame);
        if (found && found->role == ROLE_BUILTIN) found--;
        if (found && found->frame == frame && found->function == functions_of_frame(&shadow->functions, frame))
            return found;
    }
    return shadow->bottom;
}

void shadow_reset(struct shadow *shadow, uint64_t frame)
{
    stopwatch_read(&shadow->watch, top_node(shadow));
    pop_to(shadow, find_survivor(shadow, frame));
    follow(shadow, frame, frame);
}

size_t shadow_depth(const struct shadow *shadow)
{
    return (size_t)(shadow->top - shadow->bottom);
}

void shadow_open(struct shadow *shadow, struct calls_thread *readings, clockid_t cpu_clock)
{
    stopwatch_start(&shadow->watch, readings, cpu_clock);
    set_top(shadow, shadow->bottom);
}

void shadow_close(struct shadow *shadow)
{
    stopwatch_read(&shadow->watch, top_node(shadow));
    /* An ending thread has no GIL, so its open calls stay on the list. */
    for (struct activation *each = shadow->top; each > shadow->bottom; each--) stop_clock(shadow, each);
    shadow->watch.readings->node = 0;
}

bool shadow_init(struct shadow *shadow, uint32_t thread)
{
    struct activation *bottom = calloc(FIRST_CAPACITY, sizeof *bottom);
    *shadow = (struct shadow){.top = bottom, .bottom = bottom, .end = bottom + FIRST_CAPACITY};
    if (!bottom || !tree_init(&shadow->tree, thread)) {
        free(bottom);
        return false;
    }
    *bottom = (struct activation){.node = shadow->tree.root, .function = CALLS_ROOT};
    return true;
}

void shadow_deinit(struct shadow *shadow)
{
    functions_release(&shadow->functions);
    tree_deinit(&shadow->tree);
    free(shadow->bottom);
}
