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
    NATIVE_DEFAULT, /* without the interpreter's plumbing */
    NATIVE_NONE,
    NATIVE_ALL,
};

struct weaver {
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

struct woven {
    uint32_t stack;
    enum time_kind work; /* if the thread is on a CPU */
    bool holds_gil;
    bool takes_gil;                    /* if the thread waits for a lock, that lock is the GIL */
    enum instruction_kind instruction; /* if the thread is on a CPU, and the stack ends in a native function */
};

void weaver_init(struct weaver *weaver, struct profile *profile, enum native_mode mode);
void weaver_deinit(struct weaver *weaver);

struct woven weaver_weave(struct weaver *weaver, struct address_space *space, const struct snapshot *snapshot);
/* The same, once the caller has filled in `natives`. The snapshot needs no C stack, but some known register. */
struct woven weaver_weave_unwound(struct weaver *weaver, const struct snapshot *snapshot, enum unwind_result unwound);
/* The stack of a suspended task: its name, its await chain, and [await]. */
uint32_t weaver_weave_task(struct weaver *weaver, const struct record *record);
