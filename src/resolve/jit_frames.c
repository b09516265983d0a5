#include "resolve/jit_frames.h"

#include <string.h>

#include "binary/module_names.h"
#include "cpython/frames.h"
#include "unwind/site.h"
#include "util/text.h"

/* The Python frames of one eval call. */
struct series {
    struct placed_frame *newest;
    bool in_executor, has_executors;
    size_t callees_end; /* the native frames that the eval call has called have smaller indexes */
};

void jit_frames_deinit(struct jit_frames *jit)
{
    map_deinit(&jit->modules);
    VEC_FREE(&jit->callers);
    VEC_FREE(&jit->is_jit_code);
    VEC_FREE(&jit->lineless);
}

static bool has_held_jit_code(const struct jit_frames *jit, const struct site *site)
{
    return map_get(&jit->modules, (uintptr_t)site->module);
}

/* 3.15 enters the JIT's code through this function. */
static bool is_entry(const struct site *site)
{
    const char *symbol = module_symbol(site->module, site->address);
    return symbol && strcmp(symbol, "_PyJIT_Entry") == 0;
}

/* Moves `slot` up to the first return address into a file, so only anonymous callers are passed over. Else NULL. */
static struct site *find_return(struct address_space *space, const struct stack_copy *stack, uint64_t *slot)
{
    enum {
        LARGEST_FRAME = 1024
    };
    for (uint64_t end = *slot + LARGEST_FRAME, word; *slot < end; *slot += sizeof word) {
        if (!stack_copy_read(stack, *slot, &word)) break;
        struct site *site = address_space_site(space, word - 1);
        if (site && module_file(site->module) && site_facts(site)->is_return) return site;
    }
    return NULL;
}

bool jit_frames_resume_unwind(struct jit_frames *jit, struct address_space *space, const struct stack_copy *stack,
                              native_stack *natives)
{
    /* Only a call that pushes its return address shows where its caller's frame ends. */
    if (!CPU_CALL_PUSHES || !natives->count || !has_held_jit_code(jit, VEC_LAST(natives).site)) return false;
    uint64_t slot = VEC_LAST(natives).sp;
    struct site *caller = find_return(space, stack, &slot);
    if (!caller || (native_names_role(jit->native, caller) != ROLE_EVAL && !is_entry(caller))) return false;

    struct registers registers = {.known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC)};
    stack_copy_read(stack, slot, &registers.values[REGISTER_PC]);
    registers.values[REGISTER_SP] = slot + CPU_CALL_PUSHES;
    if (unwind_stack(space, &registers, stack, &jit->callers) != UNWIND_COMPLETE) return false;
    VEC_LAST(natives).cfa = registers.values[REGISTER_SP];
    jit->callers.items[0].site = caller;
    VEC_EACH (frame, &jit->callers) VEC_PUSH(natives, *frame);
    return true;
}

/*
 * Marks the anonymous code that the eval call has called, and returns how many native frames are newer than that. While
 * the code is being entered or left it is in no executor, and is recognised only by the memory that it lies in.
 */
static size_t mark_code(struct jit_frames *jit, const struct native_frame *natives, const struct series *series)
{
    size_t end = series->callees_end;
    if (end > 1 && !module_file(natives[end - 2].site->module) && is_entry(natives[end - 1].site)) end--;
    /* A tail-calling interpreter has a frame for the instruction that it runs. */
    while (series->in_executor && end && native_names_role(jit->native, natives[end - 1].site) == ROLE_INTERPRETER)
        end--;
    for (; end && !module_file(natives[end - 1].site->module); end--) {
        if (series->in_executor || series->has_executors)
            map_put(&jit->modules, (uintptr_t)natives[end - 1].site->module, true);
        if (!has_held_jit_code(jit, natives[end - 1].site)) break;
        jit->is_jit_code.items[end - 1] = true;
    }
    return end;
}

/* Arithmetic and allocation can reach these libraries with no instruction stored, as they can the C library. */
static bool is_math_or_allocator(const struct site *site)
{
    const char *library = text_base_name(module_path(site->module));
    return text_starts_with(library, "libm.so") || text_starts_with(library, "libm-") || strstr(library, "malloc");
}

/* Whether the thread has left the JIT's code for something that could look at the frame. */
static bool has_escaped(struct jit_frames *jit, const native_stack *natives, size_t callees, uint32_t flags)
{
    if ((flags & (SNAPSHOT_GIL_LOCATED | SNAPSHOT_HOLDS_GIL | SNAPSHOT_UNSTABLE)) == SNAPSHOT_GIL_LOCATED) return true;
    for (size_t i = 0; i < callees; i++) {
        enum site_role role = native_names_role(jit->native, natives->items[i].site);
        if (role == ROLE_INTERPRETER || role == ROLE_LIBC || role == ROLE_GLUE) continue;
        if (!is_math_or_allocator(natives->items[i].site)) return true;
    }
    return false;
}

static bool has_line(struct jit_frames *jit, const struct merge *merge, const struct series *series, size_t callees,
                     uint32_t flags)
{
    if (series->in_executor)
        return series->newest != merge->frames.items || has_escaped(jit, merge->natives, callees, flags);
    if (series->has_executors && series->newest->host == HOST_UNKNOWN) return false;
    return callees == series->callees_end;
}

static void place_series(struct jit_frames *jit, const struct merge *merge, const struct series *series, uint32_t flags)
{
    size_t callees = mark_code(jit, merge->natives->items, series);
    if (has_line(jit, merge, series, callees, flags)) return;
    VEC_PUSH(&jit->lineless, *series->newest->entry);
    VEC_LAST(&jit->lineless).instruction = INSTRUCTION_UNKNOWN;
    series->newest->entry = &VEC_LAST(&jit->lineless);
}

/* Returns the first frame of the next series. */
static struct placed_frame *read_series(const struct merge *merge, struct placed_frame *frame, struct series *series)
{
    const struct placed_frame *end = merge->frames.items + merge->frames.count;
    *series = (struct series){frame, frame_jit_bits(frame->entry) & INSTRUCTION_IN_EXECUTOR, false, frame->host};
    /* An unwind that ended early has ended among the callees of the first call that it did not reach. */
    if (frame->host == HOST_UNKNOWN)
        series->callees_end =
            frame == merge->frames.items || frame[-1].host != HOST_UNKNOWN ? merge->natives->count : 0;
    do {
        series->has_executors |= (frame_jit_bits(frame->entry) & INSTRUCTION_HAS_EXECUTORS) != 0;
        frame++;
    } while (frame < end && (frame->entry == merge->entries || frame->entry[-1].kind != ENTRY_MARKER));
    return frame;
}

static bool may_run_jit_code(const struct merge *merge)
{
    VEC_EACH (frame, &merge->frames)
        if (frame_jit_bits(frame->entry)) return true;
    return false;
}

void jit_frames_place(struct jit_frames *jit, struct merge *merge, uint32_t flags)
{
    jit->is_jit_code.count = jit->lineless.count = 0;
    if (merge->style != EVAL_SHIM_SERIES || (!jit->modules.count && !may_run_jit_code(merge))) return;
    VEC_RESERVE(&jit->lineless, merge->frames.count); /* so that the copies stay where they are */
    while (jit->is_jit_code.count < merge->natives->count) VEC_PUSH(&jit->is_jit_code, false);
    for (struct placed_frame *frame = merge->frames.items; frame < merge->frames.items + merge->frames.count;) {
        struct series series;
        frame = read_series(merge, frame, &series);
        place_series(jit, merge, &series, flags);
    }
}
