#include "resolve/stack_builder.h"

#include <string.h>

/* One stack that is being built, from its root to its leaf. */
struct stack_build {
    struct stack_builder *builder;
    const struct snapshot *snapshot;
    uint32_t stack;
    size_t python_left, natives_left;
    bool gap; /* something is missing between the Python frames without a host and the native frames */
    enum marker gap_marker;
    bool in_builtin, in_library, in_gc; /* since the last Python frame */
    bool in_interpreter;
    uint32_t innermost_native; /* the stack up to the frame that the thread is in, if that is shown */
    bool lacks_python;         /* the thread is in the eval loop, but its state was not found */
};

void stack_builder_init(struct stack_builder *builder, struct profile *profile, enum native_mode mode)
{
    *builder = (struct stack_builder){.profile = profile,
                                      .mode = mode,
                                      .python.profile = profile,
                                      .native = {.profile = profile, .interpreter_lines = mode == NATIVE_ALL},
                                      .nuitka = {.native = &builder->native, .python = &builder->python},
                                      .jit.native = &builder->native,
                                      .kernel.profile = profile,
                                      .markers.profile = profile};
}

void stack_builder_deinit(struct stack_builder *builder)
{
    python_names_deinit(&builder->python);
    native_names_deinit(&builder->native);
    nuitka_frames_deinit(&builder->nuitka);
    jit_frames_deinit(&builder->jit);
    kernel_names_deinit(&builder->kernel);
    markers_deinit(&builder->markers);
    merge_deinit(&builder->merge);
    VEC_FREE(&builder->natives);
}

static void push(struct stack_build *build, uint32_t frame)
{
    build->stack = profile_stack(build->builder->profile, build->stack, frame);
}

static void push_marker(struct stack_build *build, enum marker marker)
{
    push(build, markers_frame(&build->builder->markers, marker));
}

static enum site_role role_at(struct stack_builder *builder, size_t index)
{
    const struct native_frame *frame = &builder->natives.items[index];
    enum site_role role = native_names_role(&builder->native, frame->site);
    /* A trampoline of -X perf, which a forked child's map does not list. */
    bool is_trampoline = role == ROLE_LIBRARY && index && !module_file(frame->site->module) &&
                         native_names_role(&builder->native, frame[-1].site) == ROLE_EVAL;
    return is_trampoline || jit_frames_cover(&builder->jit, index) ? ROLE_GLUE : role;
}

static void push_python(struct stack_build *build, process_id pid, const struct snapshot_entry *entry)
{
    uint32_t frame;
    if (python_names_frame(&build->builder->python, pid, entry, &frame))
        push(build, frame);
    else
        push_marker(build, MARKER_UNREADABLE);
}

static void push_python_hosted_by(struct stack_build *build, size_t host)
{
    const struct placed_frame *frames = build->builder->merge.frames.items;
    while (build->python_left && frames[build->python_left - 1].host == host) {
        push_python(build, build->snapshot->pid, frames[--build->python_left].entry);
        build->in_builtin = build->in_library = build->in_gc = false;
    }
}

static bool is_shown(const struct stack_build *build, enum site_role role)
{
    if (build->builder->mode != NATIVE_DEFAULT) return build->builder->mode == NATIVE_ALL;
    return role <= ROLE_LIBC || (role == ROLE_BUILTIN && !build->in_builtin);
}

static void push_native(struct stack_build *build, size_t index)
{
    struct stack_builder *builder = build->builder;
    enum site_role role = role_at(builder, index);
    if (role >= ROLE_INTERPRETER && !build->in_interpreter) {
        build->in_interpreter = true;
        if (!builder->merge.frames.count && builder->mode != NATIVE_ALL) push_marker(build, MARKER_INTERPRETER);
    }
    if (role == ROLE_COLLECTOR && !build->in_gc && !(build->snapshot->flags & SNAPSHOT_GC_IDLE)) {
        build->in_gc = true;
        push_marker(build, MARKER_GC);
    }
    if (nuitka_frames_cover(&builder->nuitka, index) && (builder->mode != NATIVE_ALL || role == ROLE_NUITKA)) return;
    if (role == ROLE_NUITKA && builder->mode != NATIVE_NONE) {
        push(build, nuitka_frames_unlinked(&builder->nuitka, builder->natives.items[index].site));
        build->in_builtin = build->in_library = false;
        return;
    }
    build->in_library |= role < ROLE_LIBC || role == ROLE_BUILTIN;
    if (!is_shown(build, role)) return;
    build->in_builtin = role == ROLE_BUILTIN;
    struct site_frames named = native_names_frames(&builder->native, builder->natives.items[index].site);
    for (size_t i = 0; i < named.count; i++) push(build, named.frames[i]);
    if (!index) build->innermost_native = build->stack;
}

/* Leaves out the frames with which every stack starts: _start or clone, and then the C library. */
static size_t count_without_start_up(struct stack_builder *builder)
{
    size_t all = builder->natives.count, count = all - 1;
    while (count && role_at(builder, count - 1) == ROLE_LIBC) count--;
    return count && (count < all - 1 || role_at(builder, all - 1) == ROLE_LIBC) ? count : all;
}

static enum unwind_result unwind(struct stack_builder *builder, struct address_space *space,
                                 const struct snapshot *snapshot)
{
    builder->natives.count = 0;
    if (!snapshot->registers.known) return UNWIND_FAILED;
    const struct snapshot_entry *entries = (const struct snapshot_entry *)(snapshot + 1);
    struct stack_copy copy = {(const uint8_t *)(entries + snapshot->entry_count), snapshot->stack_size,
                              snapshot->stack_address};
    enum unwind_result result = unwind_stack(space, &snapshot->registers, &copy, &builder->natives);
    bool resumed = result == UNWIND_FAILED && jit_frames_resume_unwind(&builder->jit, space, &copy, &builder->natives);
    return resumed ? UNWIND_COMPLETE : result;
}

/* Fills in how many frames of each kind are to be shown, and whether a gap lies between them. */
static void plan_stack(struct stack_build *build, enum unwind_result unwound)
{
    struct stack_builder *builder = build->builder;
    const struct snapshot *snapshot = build->snapshot;
    struct merge *merge = &builder->merge;
    merge->style = snapshot->eval_style;
    merge->entries = (const struct snapshot_entry *)(snapshot + 1);
    merge->entry_count = snapshot->entry_count;
    merge->entries_whole = !(snapshot->flags & (SNAPSHOT_FRAMES_CUT | SNAPSHOT_FRAMES_BROKEN));
    merge->natives = &builder->natives;
    merge->natives_whole = unwound == UNWIND_COMPLETE;
    merge->evals.count = merge->greenlet_frames.count = 0;
    for (size_t i = 0; i < builder->natives.count; i++) {
        enum site_role role = native_names_role(&builder->native, builder->natives.items[i].site);
        if (role == ROLE_EVAL) VEC_PUSH(&merge->evals, i);
        if (role == ROLE_GREENLET) VEC_PUSH(&merge->greenlet_frames, i);
    }
    size_t below_python = merge->evals.count ? merge->evals.items[0] : builder->natives.count;

    build->lacks_python = merge->evals.count && !(snapshot->flags & SNAPSHOT_PYTHON_THREAD);
    bool merged = merge_place(merge);
    nuitka_frames_place(&builder->nuitka, merge, snapshot->pid);
    jit_frames_place(&builder->jit, merge, snapshot->flags);
    build->python_left = merge->frames.count;
    build->natives_left = merge->native_count;
    build->gap = snapshot->registers.known && (!merged || !merge->natives_whole);
    build->gap_marker =
        unwound == UNWIND_COPY_ENDED && snapshot->flags & SNAPSHOT_STACK_CUT ? MARKER_TRUNCATED : MARKER_UNWIND_FAILED;
    if (!merged) {
        build->natives_left = below_python;
    } else if (!merge->entries_whole) { /* older native frames belong among Python frames that we lack */
        build->natives_left = below_python;
        VEC_EACH (frame, &merge->frames)
            if (frame->host != HOST_UNKNOWN) build->natives_left = frame->host + 1;
    } else if (merge->natives_whole && !merge->in_greenlet && builder->mode != NATIVE_ALL && builder->natives.count) {
        build->natives_left = count_without_start_up(builder);
    }
}

/* For when the GIL's address is unknown: a lock is the GIL if the eval loop or a GIL function waits for it directly. */
static bool takes_gil(struct stack_builder *builder)
{
    size_t helpers = 0;
    for (size_t i = 0; i < builder->natives.count; i++) {
        enum site_role role = role_at(builder, i);
        if (role == ROLE_GIL || role == ROLE_EVAL) return role == ROLE_GIL || helpers <= 1;
        if (role != ROLE_LIBC && (role != ROLE_INTERPRETER || ++helpers > 2)) break;
    }
    return false;
}

static void push_leaf_markers(struct stack_build *build)
{
    const uint32_t collecting = SNAPSHOT_GC_RUNNING | SNAPSHOT_HOLDS_GIL;
    uint32_t flags = build->snapshot->flags;
    if (flags & SNAPSHOT_UNSTABLE) {
        push_marker(build, MARKER_UNSTABLE);
        return;
    }
    if (build->stack == STACK_EMPTY)
        push_marker(build, flags & SNAPSHOT_PYTHON_THREAD ? MARKER_INTERPRETER : MARKER_NATIVE_THREAD);
    /* Without a C stack, the holder of the GIL is the likely collector. Only an approximate engine comes here. */
    if (!build->snapshot->registers.known && (flags & collecting) == collecting) {
        build->in_gc = true;
        push_marker(build, MARKER_GC);
    }
}

static void push_kernel(struct stack_build *build)
{
    const struct snapshot *snapshot = build->snapshot;
    const char *addresses =
        (const char *)(snapshot + 1) + snapshot->entry_count * sizeof(struct snapshot_entry) + snapshot->stack_size;
    for (size_t i = snapshot->kernel_count; i--;) {
        uint64_t address;
        memcpy(&address, addresses + i * sizeof address, sizeof address);
        push(build,
             kernel_names_frame(&build->builder->kernel, address - (i > 0))); /* a return address is after its call */
    }
}

static enum time_kind kind_of_work(const struct stack_build *build)
{
    uint32_t flags = build->snapshot->flags;
    if (flags & SNAPSHOT_IN_KERNEL) return TIME_SYSTEM;
    if (build->in_gc) return TIME_GC;
    return build->in_library || !(flags & SNAPSHOT_HOLDS_GIL) ? TIME_NATIVE : TIME_PYTHON;
}

static enum instruction_kind kind_of_instruction(const struct stack_build *build)
{
    if (build->stack != build->innermost_native || build->snapshot->flags & SNAPSHOT_IN_KERNEL)
        return INSTRUCTION_OTHER;
    return native_names_instruction(&build->builder->native, build->builder->natives.items[0].site);
}

struct built_stack stack_builder_build(struct stack_builder *builder, struct address_space *space,
                                       const struct snapshot *snapshot)
{
    return stack_builder_build_unwound(builder, snapshot, unwind(builder, space, snapshot));
}

struct built_stack stack_builder_build_unwound(struct stack_builder *builder, const struct snapshot *snapshot,
                                               enum unwind_result unwound)
{
    struct stack_build build = {.builder = builder, .snapshot = snapshot, .stack = STACK_EMPTY};
    builder->native.collector_idle = snapshot->flags & SNAPSHOT_GC_IDLE;
    plan_stack(&build, unwound);

    if (snapshot->flags & SNAPSHOT_FRAMES_CUT) push_marker(&build, MARKER_TRUNCATED);
    if (snapshot->flags & SNAPSHOT_FRAMES_BROKEN || build.lacks_python) push_marker(&build, MARKER_UNREADABLE);
    push_python_hosted_by(&build, HOST_UNKNOWN);
    if (build.gap && builder->mode != NATIVE_NONE) push_marker(&build, build.gap_marker);
    while (build.natives_left--) {
        push_native(&build, build.natives_left);
        push_python_hosted_by(&build, build.natives_left);
    }
    push_leaf_markers(&build);
    push_kernel(&build);
    return (struct built_stack){build.stack, kind_of_work(&build), snapshot->flags & SNAPSHOT_HOLDS_GIL,
                                !(snapshot->flags & SNAPSHOT_GIL_LOCATED) && takes_gil(builder),
                                kind_of_instruction(&build)};
}

uint32_t stack_builder_build_task(struct stack_builder *builder, const struct record *record)
{
    const struct record_async_task *task = (const void *)record->body;
    const struct snapshot_entry *entries = (const struct snapshot_entry *)(task + 1);
    const char *name = (const char *)(entries + task->entry_count);
    struct stack_build build = {.builder = builder, .stack = STACK_EMPTY};
    push(&build, markers_task_frame(&builder->markers, name, record->size - (size_t)(name - (const char *)task)));
    for (size_t i = task->entry_count; i--;) push_python(&build, task->task.pid, &entries[i]);
    if (task->flags & SNAPSHOT_FRAMES_CUT) push_marker(&build, MARKER_TRUNCATED);
    if (task->flags & SNAPSHOT_FRAMES_BROKEN) push_marker(&build, MARKER_UNREADABLE);
    push_marker(&build, task->flags & SNAPSHOT_UNSTABLE ? MARKER_UNSTABLE : MARKER_AWAIT);
    return build.stack;
}
