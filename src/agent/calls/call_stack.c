#include "agent/calls/call_stack.h"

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

static struct calls_node *top_node(const struct call_stack *stack)
{
    return &globals.body->nodes[stack->top->node];
}

static void set_top(struct call_stack *stack, struct activation *top)
{
    stack->top = top;
    stack->timer.readings->node = top->node;
}

__attribute__((noinline)) static bool make_room(struct call_stack *stack, size_t more)
{
    size_t depth = call_stack_depth(stack), capacity = 2 * (depth + more);
    if (more < (size_t)(stack->end - stack->top)) return true;
    struct activation *bottom = reallocarray(stack->bottom, capacity, sizeof *bottom);
    if (!bottom) {
        globals_add_finding(CALLS_LOST);
        return false;
    }
    stack->bottom = bottom;
    stack->top = bottom + depth;
    stack->end = bottom + capacity;
    return true;
}

/* Below a CALLS_TRUNCATED node only the caller and the callee are kept, so counts stay exact in little memory. */
static bool place_under(struct tree *tree, struct activation *callee, uint32_t cut, uint32_t ceiling)
{
    uint32_t caller = callee[-1].function;
    uint32_t parent = cut && caller != CALLS_ROOT ? tree_child(tree, cut, caller, ceiling) : cut;
    callee->cut = cut;
    callee->node = parent ? tree_child(tree, parent, callee->function, ceiling) : 0;
    return callee->node != 0;
}

__attribute__((noinline)) static void place_truncated(struct call_stack *stack, struct activation *callee)
{
    struct tree *tree = &stack->tree;
    uint32_t cut = callee[-1].cut, ceiling = globals.settings.most_stacks + CALLS_SPARE_NODES / 2;
    if (!cut) {
        ptrdiff_t callers = callee - 1 - stack->bottom;
        bool too_deep = callers == CALLS_MOST_DEPTH;
        globals_add_finding(too_deep ? CALLS_TOO_DEEP : CALLS_TOO_MANY_STACKS);
        uint32_t kept = stack->bottom[too_deep ? callers : MIN(callers, KEPT_DEPTH)].node;
        cut = tree_child(tree, kept, CALLS_TRUNCATED, ceiling);
    }
    if (place_under(tree, callee, cut, ceiling)) return;
    if (place_under(tree, callee, tree->truncated, ceiling + CALLS_SPARE_NODES / 2)) return;
    globals_add_finding(CALLS_LOST);
    callee->node = tree->truncated;
}

/* The caller must have made room. */
static void push(struct call_stack *stack, uint64_t frame, uint32_t function, enum role role)
{
    struct activation *caller = stack->top, *callee = caller + 1;
    bool whole = !caller->cut && caller < stack->bottom + CALLS_MOST_DEPTH;
    uint32_t node = whole ? tree_child(&stack->tree, caller->node, function, globals.settings.most_stacks) : 0;
    *callee = (struct activation){.frame = frame, .node = node, .function = function, .role = role};
    if (!node) place_truncated(stack, callee);
    set_top(stack, callee);
}

static struct activation *find_near_top(const struct call_stack *stack, uint64_t frame)
{
    for (ptrdiff_t i = 0; i < NEAR_TOP && i < stack->top - stack->bottom; i++)
        if (stack->top[-i].frame == frame) return stack->top - i;
    return frame ? NULL : stack->bottom;
}

static uint64_t now(const struct call_stack *stack)
{
    return thread_timer_now(&stack->timer);
}

static void stop_clock(const struct call_stack *stack, struct activation *activation)
{
    if (activation->open_call) suspension_stop_clock(activation->open_call, now(stack));
    if (!activation->start) return;
    struct calls_node *node = &globals.body->nodes[activation->node];
    uint64_t duration = calls_excess(now(stack), activation->start);
    node->started_at = activation->start = 0;
    calls_add_time(node, duration, duration);
}

/* Ends the calls above `top`. */
static void pop_to(struct call_stack *stack, struct activation *top)
{
    for (struct activation *ended = stack->top; ended > top; ended--) {
        stop_clock(stack, ended);
        if (ended->open_call) open_calls_remove(ended->open_call);
    }
    set_top(stack, top);
}

/* A built-in function has no frame, so the key of its open call is the address of its caller's frame plus one. */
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
    globals.body->nodes[activation->node].started_at = activation->start = 0;
}

/* Empties the stack at a greenlet switch. Its calls become open calls, and the outermost records the wait. */
__attribute__((noinline)) static void suspend_all(struct call_stack *stack)
{
    uint32_t chain = 0;
    struct activation *outermost = stack->bottom + 1;
    globals_add_finding(CALLS_SWITCHED);
    for (struct activation *each = stack->top; each >= outermost; each--) {
        if (!each->open_call && each->role != ROLE_PASSING && (each->start || each == outermost)) open_call_for(each);
        if (!each->open_call) stop_clock(stack, each);
        chain = suspension_extend(&stack->tree, chain, each->function);
    }
    if (outermost->open_call) suspension_begin_wait(outermost->open_call, chain, now(stack));
    set_top(stack, stack->bottom);
}

/* The open call that an activation had before it left the stack, or 0. */
static uint32_t find_open_call(const struct activation *activation)
{
    uint32_t call = open_calls_find(key_of(activation->frame, activation->role));
    return call && globals.body->nodes[open_calls_get(call)->node].function == activation->function ? call : 0;
}

static void resume_top(struct call_stack *stack, uint32_t call)
{
    stack->top->open_call = call;
    if (call) suspension_resume(call, stack->top->node, now(stack));
}

/* Instrumented bytecode hides that a frame only passes a throw() on, but its open call shows it. */
static void push_found(struct call_stack *stack, struct activation found)
{
    push(stack, found.frame, functions_of_frame(&stack->functions, found.frame), found.role);
    uint32_t call = find_open_call(stack->top);
    if (call && open_calls_get(call)->yielded) stack->top->role = ROLE_PASSING;
    if (stack->top->role != ROLE_PASSING) resume_top(stack, call);
}

/* How the stack of a frame differs from the copy. */
struct difference {
    struct activation *shared; /* the newest that both have */
    size_t missing;            /* the frames above it */
    uint64_t oldest;           /* of those */
};

static struct difference compare(const struct call_stack *stack, uint64_t frame)
{
    struct difference found = {0};
    for (size_t i = 0; i < MOST_FRAMES; i++, frame = python_caller(frame)) {
        found.shared = find_near_top(stack, frame);
        if (found.shared) return found;
        enum frame_state state = python_frame_state(frame);
        found.missing += state != FRAME_HIDDEN;
        if (state != FRAME_HIDDEN) found.oldest = frame;
        if (state == FRAME_UNLINKED) return (struct difference){stack->top, found.missing, frame};
    }
    found.shared = stack->bottom;
    return found;
}

/* Makes the copy end in the frame `last`, or in the built-in that it is calling. `newest` is the event's frame. */
__attribute__((noinline)) static void synchronize(struct call_stack *stack, uint64_t last, uint64_t newest)
{
    struct difference found = compare(stack, last);
    size_t missing = found.missing;
    if (found.shared == stack->bottom && call_stack_depth(stack) &&
        stack->bottom[1].frame != (missing ? found.oldest : newest))
        suspend_all(stack);
    else
        pop_to(stack, found.shared);
    if (!missing || !make_room(stack, missing)) return;

    uint64_t frame = last;
    for (struct activation *next = stack->top + missing; next > stack->top; frame = python_caller(frame)) {
        enum frame_state state = python_frame_state(frame);
        if (state != FRAME_HIDDEN)
            *next-- = (struct activation){.frame = frame, .role = state == FRAME_RUNNING ? ROLE_RUNNING : ROLE_PASSING};
    }
    while (missing--) push_found(stack, stack->top[1]);
}

static bool push_if_room(struct call_stack *stack, uint64_t frame, uint32_t function, enum role role)
{
    if (stack->top + 1 == stack->end && !make_room(stack, 1)) return false;
    push(stack, frame, function, role);
    return true;
}

static void count_call(struct call_stack *stack)
{
    struct calls_node *node = top_node(stack);
    node->calls++;
    node->started_at = stack->top->start = now(stack);
}

__attribute__((noinline)) static void count_resumable(struct call_stack *stack)
{
    if (python_has_started(stack->top->frame)) {
        top_node(stack)->resumptions++;
        resume_top(stack, find_open_call(stack->top));
    } else {
        count_call(stack);
    }
    if (!stack->top->open_call) open_call_for(stack->top);
}

void call_stack_enter(struct call_stack *stack, uint64_t frame)
{
    thread_timer_charge(&stack->timer, top_node(stack));
    uint64_t caller = python_caller(frame);
    if (stack->top->frame != caller) synchronize(stack, caller, frame);
    if (!push_if_room(stack, frame, functions_of_frame(&stack->functions, frame), ROLE_RUNNING)) return;
    if (python_is_resumable(python_code(frame)))
        count_resumable(stack);
    else
        count_call(stack);
}

bool call_stack_is_in_builtin(const struct call_stack *stack, uint64_t frame)
{
    return stack->top->frame == frame && stack->top->role == ROLE_BUILTIN;
}

/* The frame is in the copy only if its greenlet has had an event since it was switched to. */
__attribute__((noinline)) static bool bring_to_top(struct call_stack *stack, uint64_t frame)
{
    struct activation *known = find_near_top(stack, frame);
    if (known && known->role == ROLE_BUILTIN) known--;
    if (known && known->frame == frame) {
        pop_to(stack, known);
        return true;
    }
    synchronize(stack, python_caller(frame), frame);
    if (!push_if_room(stack, frame, functions_of_frame(&stack->functions, frame), ROLE_RUNNING)) return false;
    resume_top(stack, find_open_call(stack->top));
    return true;
}

void call_stack_leave(struct call_stack *stack, uint64_t frame, uint64_t yielded)
{
    thread_timer_charge(&stack->timer, top_node(stack));
    if ((stack->top->frame != frame || stack->top->role == ROLE_BUILTIN) && !bring_to_top(stack, frame)) return;
    struct activation *left = stack->top, *receiver = left - 1;
    while (receiver->role == ROLE_PASSING) receiver--;
    if (yielded && !left->open_call) open_call_for(left);
    if (yielded && left->open_call)
        suspension_yield(&stack->latest_await, &stack->tree, EXCHANGE(left->open_call, 0), yielded, receiver->frame,
                         now(stack));
    pop_to(stack, receiver);
}

/* Ends a built-in function's call in which its greenlet was switched away from. */
__attribute__((noinline)) static void end_suspended_builtin(const struct call_stack *stack, uint64_t frame)
{
    uint32_t call = open_calls_find(key_of(frame, ROLE_BUILTIN));
    if (!call) return;
    suspension_stop_clock(call, now(stack));
    open_calls_remove(call);
}

void call_stack_leave_builtin(struct call_stack *stack, uint64_t frame)
{
    thread_timer_charge(&stack->timer, top_node(stack));
    if (stack->top->frame != frame) synchronize(stack, frame, frame);
    if (stack->top->role == ROLE_BUILTIN)
        pop_to(stack, stack->top - 1);
    else if (stack->top->open_call)
        end_suspended_builtin(stack, frame);
}

void call_stack_enter_builtin(struct call_stack *stack, uint64_t frame, uint32_t function)
{
    call_stack_leave_builtin(stack, frame);
    if (push_if_room(stack, frame, function, ROLE_BUILTIN)) count_call(stack);
}

/* Frames have been created and freed unseen, so the function must match as well as the address. */
static struct activation *find_still_running(struct call_stack *stack, uint64_t frame)
{
    for (size_t i = 0; frame && call_stack_depth(stack) && i < MOST_FRAMES; i++, frame = python_caller(frame)) {
        struct activation *found = find_near_top(stack, frame);
        if (found && found->role == ROLE_BUILTIN) found--;
        if (found && found->frame == frame && found->function == functions_of_frame(&stack->functions, frame))
            return found;
    }
    return stack->bottom;
}

void call_stack_reset(struct call_stack *stack, uint64_t frame)
{
    thread_timer_charge_exact(&stack->timer, top_node(stack));
    pop_to(stack, find_still_running(stack, frame));
    synchronize(stack, frame, frame);
}

size_t call_stack_depth(const struct call_stack *stack)
{
    return (size_t)(stack->top - stack->bottom);
}

void call_stack_open(struct call_stack *stack, struct calls_thread *readings, clockid_t cpu_clock)
{
    thread_timer_start(&stack->timer, readings, cpu_clock);
    set_top(stack, stack->bottom);
}

void call_stack_close(struct call_stack *stack)
{
    thread_timer_charge_exact(&stack->timer, top_node(stack));
    /* A thread that is ending does not hold the GIL, so it cannot remove its open calls. */
    for (struct activation *each = stack->top; each > stack->bottom; each--) stop_clock(stack, each);
    stack->timer.readings->node = 0;
}

bool call_stack_init(struct call_stack *stack, uint32_t thread)
{
    struct activation *bottom = calloc(FIRST_CAPACITY, sizeof *bottom);
    *stack = (struct call_stack){.top = bottom, .bottom = bottom, .end = bottom + FIRST_CAPACITY};
    if (!bottom || !tree_init(&stack->tree, thread)) {
        free(bottom);
        return false;
    }
    *bottom = (struct activation){.node = stack->tree.root, .function = CALLS_ROOT};
    return true;
}

void call_stack_deinit(struct call_stack *stack)
{
    functions_release(&stack->functions);
    tree_deinit(&stack->tree);
    free(stack->bottom);
}
