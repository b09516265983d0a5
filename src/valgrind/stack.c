#include "valgrind/stack.h"

void stack_deinit(struct stack *stack)
{
    VEC_FREE(&stack->natives);
    VEC_FREE(&stack->path);
}

static void keep_natives(struct stack *stack, size_t count)
{
    stack->natives.count = count;
    while (stack->path.count && VEC_LAST(&stack->path).natives > count) stack->path.count--;
}

/* Ends the calls that were entered with a stack pointer below `pointer`. */
static void unwind(struct stack *stack, uint64_t pointer)
{
    size_t count = stack->natives.count;
    while (count && stack->natives.items[count - 1].pointer < pointer) count--;
    keep_natives(stack, count);
}

static bool is_in(const struct stack *stack, const struct tool_function *function)
{
    return stack->natives.count && VEC_LAST(&stack->natives).label == function->label;
}

/* A tail call keeps its caller on this stack, with the same pointer. A cycle of them is cut back to its start. */
static bool close_cycle(struct stack *stack, const struct tool_function *function, uint64_t pointer)
{
    for (size_t i = stack->natives.count; i-- && stack->natives.items[i].pointer == pointer;) {
        if (stack->natives.items[i].label != function->label) continue;
        keep_natives(stack, i + 1);
        return true;
    }
    return false;
}

bool stack_enter(struct stack *stack, const struct tool_function *function, uint64_t pointer, bool at_entry)
{
    bool is_shown = function->flags & FUNCTION_SHOWN, is_call = at_entry && is_shown;
    unwind(stack, pointer);
    if (is_in(stack, function) && (!is_call || VEC_LAST(&stack->natives).pointer == pointer)) return false;
    /* Hidden functions share labels, so one that is entered is never the same as an earlier one. */
    if ((is_shown || !at_entry) && close_cycle(stack, function, pointer)) return is_call;
    if (!at_entry || (stack->natives.count && !VEC_LAST(&stack->natives).was_called)) {
        unwind(stack, pointer + 1); /* a mere jump, or one from a trampoline, leaves no caller */
        if (!is_call && is_in(stack, function)) return false;
    }
    VEC_PUSH(&stack->natives,
             (struct native_call){pointer, function->label, is_shown, at_entry, python_thread->frames.count});
    return is_call;
}

void stack_follow_python(struct stack *stack, struct python_change change)
{
    if (change.switched) keep_natives(stack, 0);
    for (size_t i = stack->natives.count; i-- && stack->natives.items[i].python_depth > change.kept;)
        stack->natives.items[i].python_depth = change.kept;
    while (stack->path.count && VEC_LAST(&stack->path).pythons > change.kept - change.moved) stack->path.count--;
}

void stack_enter_signal_stack(struct stack *stack)
{
    VEC_PUSH(&stack->natives, (struct native_call){.pointer = UINT64_MAX, .python_depth = python_thread->frames.count});
}

void stack_leave_handler(struct stack *stack, uint64_t pointer)
{
    for (size_t i = stack->natives.count; i--;) {
        if (stack->natives.items[i].label) continue;
        keep_natives(stack, i);
        break;
    }
    unwind(stack, pointer);
}

static struct node *python_child(struct node *parent, size_t index, bool bounded)
{
    const struct python_frame *frame = &python_thread->frames.items[index];
    if (!frame->code) return tree_child(parent, NODE_MARKER, NODE_UNREADABLE, bounded);
    return tree_child(parent, NODE_PYTHON, frame->place, bounded);
}

/* Once the tree is full, a new stack keeps of its callers only the nearest Python function. */
static struct node *truncated_caller(const struct stack *stack, size_t pythons)
{
    struct node *marker = tree_child(stack->path.items[0].node, NODE_MARKER, NODE_TRUNCATED, false);
    return pythons ? python_child(marker, pythons - 1, false) : marker;
}

static struct stack_step step_to_native(const struct stack *stack, struct stack_step step)
{
    const struct native_call *call = &stack->natives.items[step.natives++];
    /* A hidden function gets a node of its own only if there is no Python frame to charge. */
    if (!call->is_shown && (step.pythons || !call->label)) return step;
    step.node = tree_child(step.node, NODE_NATIVE, call->label, true);
    if (!step.node) step.node = tree_child(truncated_caller(stack, step.pythons), NODE_NATIVE, call->label, false);
    return step;
}

static struct stack_step step_to_python(const struct stack *stack, struct stack_step step)
{
    step.node = python_child(step.node, step.pythons, true);
    if (!step.node) step.node = python_child(truncated_caller(stack, step.pythons), step.pythons, false);
    step.pythons++;
    return step;
}

struct node *stack_node(struct stack *stack)
{
    if (!stack->path.count) VEC_PUSH(&stack->path, (struct stack_step){.node = tree_root(VG_(gettid)())});
    for (;;) {
        struct stack_step step = VEC_LAST(&stack->path);
        if (step.natives < stack->natives.count && stack->natives.items[step.natives].python_depth <= step.pythons)
            VEC_PUSH(&stack->path, step_to_native(stack, step));
        else if (step.pythons < python_thread->frames.count)
            VEC_PUSH(&stack->path, step_to_python(stack, step));
        else
            return step.node;
    }
}
