/*
 * One thread's stack as `count` sees it: native functions, known by the stack pointer with which they were entered,
 * merged with the Python frames. Either kind can end while a later one of the other kind goes on.
 */
#pragma once

#include "valgrind/python.h"
#include "valgrind/tree.h"

struct native_call {
    uint64_t pointer;
    uint32_t label; /* 0 marks the entry into a signal handler that has a stack of its own */
    bool is_shown;
    bool was_called;     /* it was entered at its first instruction */
    size_t python_depth; /* how many Python frames lie below it */
};

/* The node for so many of the outermost frames of each kind. */
struct stack_step {
    struct node *node;
    size_t natives, pythons;
};

/* All zeros is the empty stack. */
struct stack {
    VEC(struct native_call) natives;
    VEC(struct stack_step) path; /* from the thread's root; it is extended when a node is needed */
};

void stack_deinit(struct stack *stack);

/* The running thread has reached code of `function`, or with `at_entry` its start. Returns whether that is a call. */
bool stack_enter(struct stack *stack, const struct tool_function *function, uint64_t pointer, bool at_entry);
void stack_follow_python(struct stack *stack, struct python_change change);
void stack_enter_signal_stack(struct stack *stack);
/* `pointer` is that of the code which the signal interrupted. */
void stack_leave_handler(struct stack *stack, uint64_t pointer);

/* Where the running thread is. */
struct node *stack_node(struct stack *stack);
