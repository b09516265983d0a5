/* A run of fixtures/busy.c, with its last thread held in a ptrace stop. */
#pragma once

#include "../binary/fixture.h"
#include "unwind/unwind.h"

struct child {
    pid_t pid, tid;
    struct module_set *modules;
    struct address_space *space;
    struct registers registers;
    struct stack_copy stack; /* from the red zone on */
    uint8_t *buffer;
};

/* `build` names one of the busy-* fixtures. */
struct child child_start(const char *build, const char *mode);
void child_end(struct child *child);

/* These leave it stopped again, with its registers and stack copied. */
void child_step(struct child *child);
void child_run(struct child *child, unsigned microseconds);
void child_run_until_asleep(struct child *child);

enum unwind_result child_unwind(struct child *child, native_stack *frames);
/* With no more than the kernel tells of a sleeping thread. */
enum unwind_result child_unwind_as_asleep(struct child *child, native_stack *frames);
bool child_is_in_vdso(const struct child *child);
/* Asserts that `frames` are the innermost of those that libunwind finds; all of them if `whole`. Not in the vdso, which
 * libunwind cannot read. */
void child_check(struct child *child, const native_stack *frames, bool whole);

/* The frames' names from main's callee inwards, with a space after each, on the heap. Nameless ones are "?". */
char *child_names(const native_stack *frames);
