#include "tools/count/counts.h"

#include <string.h>

#include "resolve/origin.h"
#include "util/alloc.h"
#include "util/text.h"

/* What one of the tool's nodes is in the profile. */
struct place {
    uint32_t thread, stack;
    uint32_t label; /* of the native function, or 0 */
    bool has_python, is_truncated, in_builtin, in_gc;
    bool is_on_other_thread, is_compiling;
    bool is_folded; /* it added no frame, so its calls are not those of the stack */
};

struct program_counts {
    VEC(struct place) places; /* by node */
    uint32_t process, all_threads;
    uint64_t left_out[PHASE_COUNT];
};

static uint32_t enter_thread(struct counts *counts, const struct program *program, struct program_counts *state,
                             int32_t tid)
{
    struct profile *profile = counts->profile;
    if (!state->places.count) {
        uint32_t parent = (uint32_t)map_get(&counts->processes, (uint64_t)program->parent);
        state->process =
            origin_add_process(profile, program->pid, parent ? parent - 1 : PROCESS_NONE, program->command);
        map_put(&counts->processes, (uint64_t)program->pid, state->process + 1);
        if (!counts->separate_threads) state->all_threads = profile_add_thread(profile, state->process, 0, "");
    }
    return counts->separate_threads ? profile_add_thread(profile, state->process, tid, "") : state->all_threads;
}

static void push(struct counts *counts, struct place *place, struct frame frame)
{
    place->stack = profile_stack(counts->profile, place->stack, profile_frame(counts->profile, &frame));
    place->is_folded = false;
}

static void push_marker(struct counts *counts, struct place *place, enum marker marker)
{
    push(counts, place, names_native_frame(counts->names, &(struct labelled){.marker = marker}));
}

static bool shows_all(const struct counts *counts)
{
    return counts->names->options->native == NATIVE_ALL;
}

static bool compiles_module(const struct frame *frame)
{
    return text_ends_with(frame->name, "source_to_code") && strstr(frame->file, "importlib");
}

static bool push_python(struct counts *counts, struct place *place, uint32_t frame)
{
    const struct profile *named = &counts->names->frames;
    if (frame >= named->frames.count) return false;
    /* Drop the native frames that led into Python: they are the same in every stack. */
    if (!place->has_python && !place->is_truncated && !shows_all(counts)) place->stack = STACK_EMPTY;
    push(counts, place, named->frames.items[frame]);
    place->is_compiling |= compiles_module(&named->frames.items[frame]);
    place->label = 0;
    place->has_python = true;
    place->in_builtin = place->in_gc = false;
    return true;
}

/* Whether the frame is a second part of its caller: a wrapper's body, or a piece that the compiler split off. */
static bool continues(const struct counts *counts, const struct place *place, uint32_t label, const struct frame *frame)
{
    const struct profile *profile = counts->profile;
    if (!place->label || place->label == label || place->stack == STACK_EMPTY) return false;
    const struct frame *caller = &profile->frames.items[profile->stacks.items[place->stack].frame];
    return strcmp(caller->name, frame->name) == 0 && strcmp(caller->library, frame->library) == 0 &&
           strcmp(caller->file, frame->file) == 0;
}

static bool push_native(struct counts *counts, struct place *place, uint32_t label)
{
    const struct labelled *function = names_labelled(counts->names, label);
    if (!function) return false;
    if (!function->start && !place->is_truncated) place->stack = STACK_EMPTY;
    bool is_builtin = function->role == ROLE_BUILTIN, is_collector = function->role == ROLE_COLLECTOR;
    if (is_collector && !EXCHANGE(place->in_gc, true)) push_marker(counts, place, MARKER_GC);
    if (shows_all(counts) || !(is_collector || (is_builtin && place->in_builtin))) {
        struct frame frame = names_native_frame(counts->names, function);
        if (!continues(counts, place, label, &frame)) push(counts, place, frame);
    }
    place->in_builtin = is_builtin;
    place->label = label;
    return true;
}

static bool add_node(struct counts *counts, const struct program *program, const struct tool_node *node)
{
    struct program_counts *state = program->state;
    if (node->kind == NODE_THREAD) {
        VEC_PUSH(&state->places, (struct place){.thread = enter_thread(counts, program, state, (int32_t)node->value),
                                                .is_on_other_thread = (pid_t)node->value != program->own_pid});
        return true;
    }
    if (node->parent >= state->places.count) return false;
    struct place place = state->places.items[node->parent];
    place.is_folded = true;
    if (node->kind == NODE_PYTHON && !push_python(counts, &place, node->value)) return false;
    if (node->kind == NODE_NATIVE && !push_native(counts, &place, node->value)) return false;
    if (node->kind == NODE_MARKER) {
        if (node->value == NODE_TRUNCATED) counts->is_truncated = place.is_truncated = true;
        push_marker(counts, &place, node->value == NODE_TRUNCATED ? MARKER_TRUNCATED : MARKER_UNREADABLE);
    }
    VEC_PUSH(&state->places, place);
    return true;
}

static bool add_cost(struct counts *counts, const struct program_counts *state, const struct tool_cost *cost)
{
    if (cost->node >= state->places.count) return false;
    struct place place = state->places.items[cost->node];
    if (place.stack == STACK_EMPTY) push_marker(counts, &place, MARKER_NATIVE_THREAD);
    struct profile_entry entry = {.thread = place.thread, .stack = place.stack};
    entry.weights[WEIGHT_INSTRUCTIONS] = cost->instructions;
    entry.weights[WEIGHT_READS] = cost->reads;
    entry.weights[WEIGHT_WRITES] = cost->writes;
    entry.weights[WEIGHT_CALLS] = place.is_folded ? 0 : cost->calls;
    profile_add_sample(counts->profile, TIME_NONE, &entry);
    if (place.is_on_other_thread) counts->on_other_threads += cost->instructions;
    if (place.is_compiling) counts->compiling += cost->instructions;
    return true;
}

static bool take_nodes(struct counts *counts, const struct program *program, const struct record *record)
{
    const struct tool_node *nodes = (const void *)record->body;
    for (size_t i = 0; i < record->size / sizeof *nodes; i++)
        if (!add_node(counts, program, &nodes[i])) return false;
    return true;
}

static bool take_costs(struct counts *counts, const struct program_counts *state, const struct record *record)
{
    const struct tool_cost *costs = (const void *)record->body;
    for (size_t i = 0; i < record->size / sizeof *costs; i++)
        if (!add_cost(counts, state, &costs[i])) return false;
    return true;
}

static bool take(struct receiver *receiver, struct program *program, const struct record *record)
{
    struct counts *counts = (struct counts *)receiver;
    if (!program->state) program->state = alloc_zeroed(1, sizeof(struct program_counts));
    struct program_counts *state = program->state;
    if (record->type == TOOL_NODES) return take_nodes(counts, program, record);
    if (record->type == TOOL_COSTS) return take_costs(counts, state, record);
    if (record->type != TOOL_LEFT_OUT || record->size != sizeof state->left_out) return false;
    for (size_t phase = 0; phase < PHASE_COUNT; phase++) state->left_out[phase] += record->body[phase];
    return true;
}

static void finish_program(struct receiver *receiver, struct program *program)
{
    struct counts *counts = (struct counts *)receiver;
    AUTO_FREE struct program_counts *state = TAKE(program->state);
    if (!state) return;
    bool took_part = state->places.count || state->left_out[PHASE_OUTSIDE];
    for (size_t phase = 0; phase < PHASE_COUNT; phase++)
        *(took_part ? &counts->left_out[phase] : &counts->elsewhere) += state->left_out[phase];
    VEC_FREE(&state->places);
}

void counts_init(struct counts *counts, struct names *names, struct profile *profile)
{
    *counts = (struct counts){.receiver = {.take = take, .finish = finish_program}, .names = names, .profile = profile};
    profile->weights = COUNTS_WEIGHTS;
    profile->cost = WEIGHT_INSTRUCTIONS;
}

void counts_deinit(struct counts *counts)
{
    map_deinit(&counts->processes);
}
