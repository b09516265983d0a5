#include "resolve/weaver.h"

#include <string.h>

/* One stack in the making, from its root on. */
struct weave {
    struct weaver *weaver;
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

void weaver_init(struct weaver *weaver, struct profile *profile, enum native_mode mode)
{
    *weaver = (struct weaver){.profile = profile,
                              .mode = mode,
                              .python.profile = profile,
                              .native = {.profile = profile, .interpreter_lines = mode == NATIVE_ALL},
                              .nuitka = {.native = &weaver->native, .python = &weaver->python},
                              .jit.native = &weaver->native,
                              .kernel.profile = profile,
                              .markers.profile = profile};
}

void weaver_deinit(struct weaver *weaver)
{
    python_names_deinit(&weaver->python);
    native_names_deinit(&weaver->native);
    nuitka_frames_deinit(&weaver->nuitka);
    jit_frames_deinit(&weaver->jit);
    kernel_names_deinit(&weaver->kernel);
    markers_deinit(&weaver->markers);
    merge_deinit(&weaver->merge);
    VEC_FREE(&weaver->natives);
}

static void push(struct weave *weave, uint32_t frame)
{
    weave->stack = profile_stack(weave->weaver->profile, weave->stack, frame);
}

static void push_marker(struct weave *weave, enum marker marker)
{
    push(weave, markers_frame(&weave->weaver->markers, marker));
}

static enum site_role role_at(struct weaver *weaver, size_t index)
{
    const struct native_frame *frame = &weaver->natives.items[index];
    enum site_role role = native_names_role(&weaver->native, frame->site);
    /* A trampoline of -X perf, which a forked child's map does not list. */
    bool is_trampoline = role == ROLE_LIBRARY && index && !module_file(frame->site->module) &&
                         native_names_role(&weaver->native, frame[-1].site) == ROLE_EVAL;
    return is_trampoline || jit_frames_cover(&weaver->jit, index) ? ROLE_GLUE : role;
}

static void push_python(struct weave *weave, pid_t pid, const struct snapshot_entry *entry)
{
    uint32_t frame;
    if (python_names_frame(&weave->weaver->python, pid, entry, &frame))
        push(weave, frame);
    else
        push_marker(weave, MARKER_UNREADABLE);
}

static void push_python_hosted_by(struct weave *weave, size_t host)
{
    const struct placed_frame *frames = weave->weaver->merge.frames.items;
    while (weave->python_left && frames[weave->python_left - 1].host == host) {
        push_python(weave, weave->snapshot->pid, frames[--weave->python_left].entry);
        weave->in_builtin = weave->in_library = weave->in_gc = false;
    }
}

static bool is_shown(const struct weave *weave, enum site_role role)
{
    if (weave->weaver->mode != NATIVE_DEFAULT) return weave->weaver->mode == NATIVE_ALL;
    return role <= ROLE_LIBC || (role == ROLE_BUILTIN && !weave->in_builtin);
}

static void push_native(struct weave *weave, size_t index)
{
    struct weaver *weaver = weave->weaver;
    enum site_role role = role_at(weaver, index);
    if (role >= ROLE_INTERPRETER && !weave->in_interpreter) {
        weave->in_interpreter = true;
        if (!weaver->merge.frames.count && weaver->mode != NATIVE_ALL) push_marker(weave, MARKER_INTERPRETER);
    }
    if (role == ROLE_COLLECTOR && !weave->in_gc && !(weave->snapshot->flags & SNAPSHOT_GC_IDLE)) {
        weave->in_gc = true;
        push_marker(weave, MARKER_GC);
    }
    if (nuitka_frames_cover(&weaver->nuitka, index) && (weaver->mode != NATIVE_ALL || role == ROLE_NUITKA)) return;
    if (role == ROLE_NUITKA && weaver->mode != NATIVE_NONE) {
        push(weave, nuitka_frames_unlinked(&weaver->nuitka, weaver->natives.items[index].site));
        weave->in_builtin = weave->in_library = false;
        return;
    }
    weave->in_library |= role < ROLE_LIBC || role == ROLE_BUILTIN;
    if (!is_shown(weave, role)) return;
    weave->in_builtin = role == ROLE_BUILTIN;
    struct site_frames named = native_names_frames(&weaver->native, weaver->natives.items[index].site);
    for (size_t i = 0; i < named.count; i++) push(weave, named.frames[i]);
    if (!index) weave->innermost_native = weave->stack;
}

/* Every stack starts alike, in _start or clone and then the C library. */
static size_t count_without_start_up(struct weaver *weaver)
{
    size_t all = weaver->natives.count, count = all - 1;
    while (count && role_at(weaver, count - 1) == ROLE_LIBC) count--;
    return count && (count < all - 1 || role_at(weaver, all - 1) == ROLE_LIBC) ? count : all;
}

static enum unwind_result unwind(struct weaver *weaver, struct address_space *space, const struct snapshot *snapshot)
{
    weaver->natives.count = 0;
    if (!snapshot->registers.known) return UNWIND_FAILED;
    const struct snapshot_entry *entries = (const struct snapshot_entry *)(snapshot + 1);
    struct stack_copy copy = {(const uint8_t *)(entries + snapshot->entry_count), snapshot->stack_size,
                              snapshot->stack_address};
    enum unwind_result result = unwind_stack(space, &snapshot->registers, &copy, &weaver->natives);
    bool resumed = result == UNWIND_FAILED && jit_frames_resume_unwind(&weaver->jit, space, &copy, &weaver->natives);
    return resumed ? UNWIND_COMPLETE : result;
}

/* Fills in how many frames of each kind are to be shown, and whether a gap lies between them. */
static void plan(struct weave *weave, enum unwind_result unwound)
{
    struct weaver *weaver = weave->weaver;
    const struct snapshot *snapshot = weave->snapshot;
    struct merge *merge = &weaver->merge;
    merge->style = snapshot->eval_style;
    merge->entries = (const struct snapshot_entry *)(snapshot + 1);
    merge->entry_count = snapshot->entry_count;
    merge->entries_whole = !(snapshot->flags & (SNAPSHOT_FRAMES_CUT | SNAPSHOT_FRAMES_BROKEN));
    merge->natives = &weaver->natives;
    merge->natives_whole = unwound == UNWIND_COMPLETE;
    merge->evals.count = merge->switchers.count = 0;
    for (size_t i = 0; i < weaver->natives.count; i++) {
        enum site_role role = native_names_role(&weaver->native, weaver->natives.items[i].site);
        if (role == ROLE_EVAL) VEC_PUSH(&merge->evals, i);
        if (role == ROLE_GREENLET) VEC_PUSH(&merge->switchers, i);
    }
    size_t below_python = merge->evals.count ? merge->evals.items[0] : weaver->natives.count;

    weave->lacks_python = merge->evals.count && !(snapshot->flags & SNAPSHOT_PYTHON_THREAD);
    bool merged = merge_place(merge);
    nuitka_frames_place(&weaver->nuitka, merge, snapshot->pid);
    jit_frames_place(&weaver->jit, merge, snapshot->flags);
    weave->python_left = merge->frames.count;
    weave->natives_left = merge->native_count;
    weave->gap = snapshot->registers.known && (!merged || !merge->natives_whole);
    weave->gap_marker =
        unwound == UNWIND_COPY_ENDED && snapshot->flags & SNAPSHOT_STACK_CUT ? MARKER_TRUNCATED : MARKER_UNWIND_FAILED;
    if (!merged) {
        weave->natives_left = below_python;
    } else if (!merge->entries_whole) { /* older native frames belong among Python frames that we lack */
        weave->natives_left = below_python;
        VEC_EACH (frame, &merge->frames)
            if (frame->host != HOST_UNKNOWN) weave->natives_left = frame->host + 1;
    } else if (merge->natives_whole && !merge->in_greenlet && weaver->mode != NATIVE_ALL && weaver->natives.count) {
        weave->natives_left = count_without_start_up(weaver);
    }
}

/* Where the GIL has no known address: it is the lock that the eval loop or a GIL function waits for directly. */
static bool takes_gil(struct weaver *weaver)
{
    size_t helpers = 0;
    for (size_t i = 0; i < weaver->natives.count; i++) {
        enum site_role role = role_at(weaver, i);
        if (role == ROLE_GIL || role == ROLE_EVAL) return role == ROLE_GIL || helpers <= 1;
        if (role != ROLE_LIBC && (role != ROLE_INTERPRETER || ++helpers > 2)) break;
    }
    return false;
}

static void finish(struct weave *weave)
{
    const uint32_t collecting = SNAPSHOT_GC_RUNNING | SNAPSHOT_HOLDS_GIL;
    uint32_t flags = weave->snapshot->flags;
    if (flags & SNAPSHOT_UNSTABLE) {
        push_marker(weave, MARKER_UNSTABLE);
        return;
    }
    if (weave->stack == STACK_EMPTY)
        push_marker(weave, flags & SNAPSHOT_PYTHON_THREAD ? MARKER_INTERPRETER : MARKER_NATIVE_THREAD);
    /* Without a C stack, the holder of the GIL is the likely collector. Only an approximate engine comes here. */
    if (!weave->snapshot->registers.known && (flags & collecting) == collecting) {
        weave->in_gc = true;
        push_marker(weave, MARKER_GC);
    }
}

static void push_kernel(struct weave *weave)
{
    const struct snapshot *snapshot = weave->snapshot;
    const char *addresses =
        (const char *)(snapshot + 1) + snapshot->entry_count * sizeof(struct snapshot_entry) + snapshot->stack_size;
    for (size_t i = snapshot->kernel_count; i--;) {
        uint64_t address;
        memcpy(&address, addresses + i * sizeof address, sizeof address);
        push(weave, kernel_names_frame(&weave->weaver->kernel, address - (i > 0))); /* a caller's is after its call */
    }
}

static enum time_kind kind_of_work(const struct weave *weave)
{
    uint32_t flags = weave->snapshot->flags;
    if (flags & SNAPSHOT_IN_KERNEL) return TIME_SYSTEM;
    if (weave->in_gc) return TIME_GC;
    return weave->in_library || !(flags & SNAPSHOT_HOLDS_GIL) ? TIME_NATIVE : TIME_PYTHON;
}

static enum instruction_kind kind_of_instruction(const struct weave *weave)
{
    if (weave->stack != weave->innermost_native || weave->snapshot->flags & SNAPSHOT_IN_KERNEL)
        return INSTRUCTION_OTHER;
    return native_names_instruction(&weave->weaver->native, weave->weaver->natives.items[0].site);
}

struct woven weaver_weave(struct weaver *weaver, struct address_space *space, const struct snapshot *snapshot)
{
    return weaver_weave_unwound(weaver, snapshot, unwind(weaver, space, snapshot));
}

struct woven weaver_weave_unwound(struct weaver *weaver, const struct snapshot *snapshot, enum unwind_result unwound)
{
    struct weave weave = {.weaver = weaver, .snapshot = snapshot, .stack = STACK_EMPTY};
    weaver->native.collector_idle = snapshot->flags & SNAPSHOT_GC_IDLE;
    plan(&weave, unwound);

    if (snapshot->flags & SNAPSHOT_FRAMES_CUT) push_marker(&weave, MARKER_TRUNCATED);
    if (snapshot->flags & SNAPSHOT_FRAMES_BROKEN || weave.lacks_python) push_marker(&weave, MARKER_UNREADABLE);
    push_python_hosted_by(&weave, HOST_UNKNOWN);
    if (weave.gap && weaver->mode != NATIVE_NONE) push_marker(&weave, weave.gap_marker);
    while (weave.natives_left--) {
        push_native(&weave, weave.natives_left);
        push_python_hosted_by(&weave, weave.natives_left);
    }
    finish(&weave);
    push_kernel(&weave);
    return (struct woven){weave.stack, kind_of_work(&weave), snapshot->flags & SNAPSHOT_HOLDS_GIL,
                          !(snapshot->flags & SNAPSHOT_GIL_LOCATED) && takes_gil(weaver), kind_of_instruction(&weave)};
}

uint32_t weaver_weave_task(struct weaver *weaver, const struct record *record)
{
    const struct record_async_task *task = (const void *)record->body;
    const struct snapshot_entry *entries = (const struct snapshot_entry *)(task + 1);
    const char *name = (const char *)(entries + task->entry_count);
    struct weave weave = {.weaver = weaver, .stack = STACK_EMPTY};
    push(&weave, markers_task_frame(&weaver->markers, name, record->size - (size_t)(name - (const char *)task)));
    for (size_t i = task->entry_count; i--;) push_python(&weave, task->task.pid, &entries[i]);
    if (task->flags & SNAPSHOT_FRAMES_CUT) push_marker(&weave, MARKER_TRUNCATED);
    if (task->flags & SNAPSHOT_FRAMES_BROKEN) push_marker(&weave, MARKER_UNREADABLE);
    push_marker(&weave, task->flags & SNAPSHOT_UNSTABLE ? MARKER_UNSTABLE : MARKER_AWAIT);
    return weave.stack;
}
