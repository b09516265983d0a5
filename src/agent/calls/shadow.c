#include "agent/calls/shadow.h"

#include <stddef.h>
#include <stdlib.h>
#include <sys/param.h>

#include "agent/calls/functions.h"
#include "agent/calls/python.h"
#include "agent/calls/session.h"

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

/* The newest activation that the stack of `frame` shares with the copy. `missing` counts the frames above it. */
static struct activation *find_shared(const struct shadow *shadow, uint64_t frame, size_t *missing)
{
    for (size_t i = 0; i < MOST_FRAMES; i++, frame = python_caller(frame)) {
        struct activation *shared = find_near_top(shadow, frame);
        if (shared) return shared;
        enum frame_state state = python_frame_state(frame);
        *missing += state != FRAME_HIDDEN;
        if (state == FRAME_UNLINKED) return shadow->top;
    }
    return shadow->bottom;
}

/* Makes the copy end in `frame`, or in the built-in function that it is calling. */
__attribute__((noinline)) static void follow(struct shadow *shadow, uint64_t frame)
{
    size_t missing = 0;
    set_top(shadow, find_shared(shadow, frame, &missing));
    if (!missing || !make_room(shadow, missing)) return;

    for (struct activation *next = shadow->top + missing; next > shadow->top; frame = python_caller(frame)) {
        enum frame_state state = python_frame_state(frame);
        if (state != FRAME_HIDDEN)
            *next-- = (struct activation){.frame = frame, .role = state == FRAME_RUNNING ? ROLE_RUNNING : ROLE_PASSING};
    }
    while (missing--) {
        struct activation next = shadow->top[1];
        push(shadow, next.frame, functions_of_code(&shadow->functions, python_code(next.frame)), next.role);
    }
}

static void call(struct shadow *shadow, uint64_t frame, uint32_t function, enum role role)
{
    if (shadow->top + 1 == shadow->end && !make_room(shadow, 1)) return;
    push(shadow, frame, function, role);
    top_node(shadow)->calls++;
}

void shadow_enter(struct shadow *shadow, uint64_t frame)
{
    stopwatch_lap(&shadow->watch, top_node(shadow));
    uint64_t caller = python_caller(frame);
    if (shadow->top->frame != caller) follow(shadow, caller);
    call(shadow, frame, functions_of_code(&shadow->functions, python_code(frame)), ROLE_RUNNING);
}

void shadow_leave(struct shadow *shadow, uint64_t frame)
{
    stopwatch_lap(&shadow->watch, top_node(shadow));
    if (shadow->top->frame == frame && shadow->top->role != ROLE_BUILTIN)
        shadow->top--;
    else
        follow(shadow, python_caller(frame));
    struct activation *top = shadow->top;
    while (top->role == ROLE_PASSING) top--;
    set_top(shadow, top);
}

void shadow_leave_builtin(struct shadow *shadow, uint64_t frame)
{
    stopwatch_lap(&shadow->watch, top_node(shadow));
    if (shadow->top->frame != frame) follow(shadow, frame);
    if (shadow->top->role == ROLE_BUILTIN) set_top(shadow, shadow->top - 1);
}

void shadow_enter_builtin(struct shadow *shadow, uint64_t frame, uint32_t function)
{
    shadow_leave_builtin(shadow, frame);
    call(shadow, frame, function, ROLE_BUILTIN);
}

void shadow_reset(struct shadow *shadow, uint64_t frame)
{
    stopwatch_read(&shadow->watch, top_node(shadow));
    shadow->top = shadow->bottom;
    follow(shadow, frame);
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
