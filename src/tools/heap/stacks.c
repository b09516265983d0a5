#include "tools/heap/stacks.h"

#include <stdatomic.h>
#include <string.h>

#include "cpython/code.h"
#include "unwind/site.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    DEEPEST = 1 << 16,
    FRAME_SIZE = 16 /* only the order of stack addresses matters to the merge, so they are made up */
};

struct native_node {
    const struct native_node *caller;
    struct site *site;
    uint32_t depth, module;
};

struct python_node {
    const struct python_node *caller;
    struct snapshot_entry entry; /* a marker's value is a depth */
    uint32_t depth;
};

void heap_stacks_deinit(struct heap_stacks *stacks)
{
    MAP_EACH (slot, &stacks->spaces) address_space_destroy(slot->pointer);
    map_deinit(&stacks->spaces);
    map_deinit(&stacks->code_keys);
    map_deinit(&stacks->natives);
    map_deinit(&stacks->pythons);
    arena_deinit(&stacks->nodes);
    VEC_FREE(&stacks->sites);
    VEC_FREE(&stacks->record);
    VEC_FREE(&stacks->snapshot);
}

/* One library can replace another at the same address, so each gets an address space of its own. */
static bool take_module(struct heap_stacks *stacks, const struct record_mapping *body, size_t size)
{
    if (size <= sizeof *body || !memchr(body + 1, '\0', size - sizeof *body) || body->start >= body->end) return false;
    CLEANUP(maps_deinit) struct maps maps = {0};
    maps_append(&maps, &(struct mapping){body->start, body->end, body->offset, body->device, body->inode,
                                         .executable = true, .path = (const char *)(body + 1)});
    struct address_space *space = address_space_create(stacks->modules, stacks->pid);
    address_space_update(space, &maps);
    map_put_pointer(&stacks->spaces, stacks->next, space);
    struct site *interpreter = address_space_site(space, stacks->interpreter_code);
    if (interpreter) native_names_add_interpreter(&stacks->builder->native, interpreter->module);
    return true;
}

/* `record` has a word for the key, and then the copy. */
static bool take_code(struct heap_stacks *stacks, struct record *record, size_t size)
{
    const struct code_header *code = (const void *)(record->body + 1);
    if (size < sizeof *code || code->line_format > LINES_LOCATIONS ||
        sizeof *code + code->name_size + code->file_size + code->lines_size > size)
        return false;
    record->body[0] = map_hash(code, size, 0) | 1;
    python_names_add(&stacks->builder->python, record);
    map_put(&stacks->code_keys, stacks->next, record->body[0]);
    return true;
}

static bool take_native(struct heap_stacks *stacks, const struct heap_native *body)
{
    struct address_space *space = map_get_pointer(&stacks->spaces, body->module);
    struct native_node *node = arena_alloc(&stacks->nodes, sizeof *node);
    node->caller = map_get_pointer(&stacks->natives, body->caller);
    node->module = body->module;
    node->site = space ? address_space_site(space, body->return_address - 1) : NULL;
    node->depth = node->caller ? node->caller->depth + 1 : 1;
    map_put_pointer(&stacks->natives, stacks->next, node);
    return node->site && (node->caller || !body->caller) && node->depth < DEEPEST;
}

static bool take_python(struct heap_stacks *stacks, const struct heap_python *body)
{
    struct python_node *node = arena_alloc(&stacks->nodes, sizeof *node);
    node->caller = map_get_pointer(&stacks->pythons, body->caller);
    node->entry =
        (struct snapshot_entry){body->kind == ENTRY_MARKER ? body->value : map_get(&stacks->code_keys, body->value),
                                body->instruction, body->kind};
    node->depth = node->caller ? node->caller->depth + 1 : 1;
    map_put_pointer(&stacks->pythons, stacks->next, node);
    return (node->caller || !body->caller) && node->depth < DEEPEST;
}

static uint64_t address_at(uint64_t depth)
{
    return (DEEPEST - depth) * FRAME_SIZE;
}

static enum unwind_result list_natives(native_stack *frames, const struct native_node *node, uint32_t flags)
{
    for (frames->count = 0; node; node = node->caller)
        VEC_PUSH(frames, (struct native_frame){node->site, address_at(node->depth), address_at(node->depth - 1)});
    if (flags & SNAPSHOT_STACK_CUT) return UNWIND_COPY_ENDED;
    bool whole = frames->count && site_facts(VEC_LAST(frames).site)->rule.kind == RULE_OUTERMOST;
    return whole ? UNWIND_COMPLETE : UNWIND_FAILED;
}

static struct snapshot *make_snapshot(struct heap_stacks *stacks, const struct python_node *node, uint32_t flags)
{
    const uint32_t understood =
        SNAPSHOT_PYTHON_THREAD | SNAPSHOT_FRAMES_CUT | SNAPSHOT_FRAMES_BROKEN | SNAPSHOT_STACK_CUT | SNAPSHOT_GC_IDLE;
    uint32_t count = node ? node->depth : 0;
    VEC_RESERVE(&stacks->snapshot, DIVIDE_UP(sizeof(struct snapshot) + count * sizeof node->entry, sizeof(uint64_t)));
    struct snapshot *snapshot = (struct snapshot *)stacks->snapshot.items;
    *snapshot = (struct snapshot){.pid = stacks->pid,
                                  .flags = flags & understood,
                                  .eval_style = stacks->style,
                                  .entry_count = count,
                                  .registers.known = REGISTER_BIT(REGISTER_PC)};
    for (struct snapshot_entry *entry = (struct snapshot_entry *)(snapshot + 1); node; node = node->caller, entry++) {
        *entry = node->entry;
        if (entry->kind == ENTRY_MARKER) entry->value = address_at(entry->value);
    }
    return snapshot;
}

/* Puts a native thread's stack under the Python stack that it is inferred to work for. */
static uint32_t place_under_caller(struct heap_stacks *stacks, uint32_t worker, const struct python_node *caller)
{
    struct stack_builder *builder = stacks->builder;
    struct profile *profile = builder->profile;
    struct snapshot *snapshot = make_snapshot(stacks, caller, SNAPSHOT_PYTHON_THREAD);
    snapshot->registers.known = 0;
    builder->natives.count = 0;
    uint32_t stack = stack_builder_build_unwound(builder, snapshot, UNWIND_FAILED).stack;
    stack = profile_stack(profile, stack, markers_frame(&builder->markers, MARKER_OTHER_THREADS));
    VEC(uint32_t) frames = {0};
    for (; worker != STACK_EMPTY; worker = profile->stacks.items[worker].parent)
        VEC_PUSH(&frames, profile->stacks.items[worker].frame);
    for (size_t i = frames.count; i--;)
        if (frames.items[i] != markers_frame(&builder->markers, MARKER_NATIVE_THREAD))
            stack = profile_stack(profile, stack, frames.items[i]);
    VEC_FREE(&frames);
    return stack;
}

static uint32_t name_stack(struct heap_stacks *stacks, const struct heap_stack *stack)
{
    struct stack_builder *builder = stacks->builder;
    if (stack->flags & HEAP_SITE_OVERFLOW)
        return profile_stack(builder->profile, STACK_EMPTY, markers_frame(&builder->markers, MARKER_TRUNCATED));
    enum unwind_result unwound =
        list_natives(&builder->natives, map_get_pointer(&stacks->natives, stack->native), stack->flags);
    const struct python_node *python = map_get_pointer(&stacks->pythons, stack->python);
    bool is_worker = stack->flags & HEAP_SITE_WORKER;
    const struct snapshot *snapshot = make_snapshot(stacks, is_worker ? NULL : python, stack->flags);
    uint32_t built = stack_builder_build_unwound(builder, snapshot, unwound).stack;
    if (is_worker) return place_under_caller(stacks, built, python);
    if (!(stack->flags & HEAP_SITE_ARENA)) return built;
    return profile_stack(builder->profile, built, markers_frame(&builder->markers, MARKER_ARENA));
}

/* The blocks of the interpreter's allocator and of malloc are accounted for, whichever allocators those are. */
static struct heap_pool *pool_behind(struct heap_stacks *stacks, const struct heap_stack *stack)
{
    const struct native_node *node = map_get_pointer(&stacks->natives, stack->native);
    if (!(stack->flags & HEAP_SITE_MAPPING) || !node) return NULL;
    struct address_space *space = map_get_pointer(&stacks->spaces, node->module);
    if (address_space_site(space, stacks->interpreter_code) || address_space_site(space, stacks->body->malloc_code))
        return NULL;
    return heap_pools_find(stacks->pools, node->site->module);
}

static bool take_site(struct heap_stacks *stacks, const struct heap_stack *stack)
{
    VEC_PUSH(&stacks->sites, (struct named_site){stacks->next, name_stack(stacks, stack), stack->tid,
                                                 stack->flags & HEAP_SITE_OVERFLOW, pool_behind(stacks, stack)});
    return true;
}

/* It works on a copy, which the target cannot change meanwhile. */
static bool take(struct heap_stacks *stacks, uint32_t type, uint32_t size)
{
    VEC_RESERVE(&stacks->record, heap_record_words(size) + 1);
    struct record *record = (struct record *)stacks->record.items;
    const void *body = memcpy(record->body + 1, &stacks->body->records[stacks->next + 1], size);
    switch (type) {
    case HEAP_MODULE: return take_module(stacks, body, size);
    case HEAP_CODE: return take_code(stacks, record, size);
    case HEAP_NATIVE: return size == sizeof(struct heap_native) && take_native(stacks, body);
    case HEAP_PYTHON: return size == sizeof(struct heap_python) && take_python(stacks, body);
    case HEAP_SITE: return size == sizeof(struct heap_site) && take_site(stacks, body);
    default: return false;
    }
}

bool heap_stacks_read(struct heap_stacks *stacks, size_t most)
{
    const struct heap_body *body = stacks->body;
    uint64_t end = atomic_load_explicit(&body->records_end, memory_order_acquire);
    end = MIN(end, (stacks->body_size - sizeof *body) / sizeof *body->records);
    if (!stacks->next) stacks->next = HEAP_FIRST_ID;
    for (; !stacks->damaged && stacks->next < end; most--) {
        if (!most) return true;
        const volatile struct record *record = (const volatile void *)&body->records[stacks->next];
        uint32_t type = record->type, size = record->size;
        stacks->damaged = heap_record_words(size) > end - stacks->next || !take(stacks, type, size);
        stacks->next += heap_record_words(size);
    }
    return false;
}
