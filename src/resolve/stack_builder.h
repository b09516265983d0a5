/* From one snapshot to one stack of the profile: unwinding, merging, and choosing what to show. */
#pragma once

#include "resolve/jit_frames.h"
#include "resolve/kernel_names.h"
#include "resolve/markers.h"
#include "resolve/merge.h"
#include "resolve/native_names.h"
#include "resolve/nuitka_frames.h"
#include "resolve/python_names.h"

enum native_mode {
    NATIVE_DEFAULT, /* without the interpreter's internal functions */
    NATIVE_NONE,
    NATIVE_ALL,
};

struct stack_builder {
    struct profile *profile;
    enum native_mode mode;
    struct python_names python;
    struct native_names native;
    struct nuitka_frames nuitka;
    struct jit_frames jit;
    struct kernel_names kernel;
    struct markers markers;
    native_stack natives;
    struct merge merge;
};

struct built_stack {
    uint32_t stack;
    enum time_kind work; /* if the thread is on a CPU */
    bool holds_gil;
    bool takes_gil;                    /* if the thread waits for a lock, that lock is the GIL */
    enum instruction_kind instruction; /* if the thread is on a CPU, and the stack ends in a native function */
};

void stack_builder_init(struct stack_builder *builder, struct profile *profile, enum native_mode mode);
void stack_builder_deinit(struct stack_builder *builder);

struct built_stack stack_builder_build(struct stack_builder *builder, struct address_space *space,
                                       const struct snapshot *snapshot);
/* The same, once the caller has filled in `natives`. The snapshot needs no C stack, but some known register. */
struct built_stack stack_builder_build_unwound(struct stack_builder *builder, const struct snapshot *snapshot,
                                               enum unwind_result unwound);
/* The stack of a suspended task: its name, its await chain, and [await]. */
uint32_t stack_builder_build_task(struct stack_builder *builder, const struct record *record);
