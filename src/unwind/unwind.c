/*
 * A step from a frame to its caller's follows the code's unwind record. Where there is none, or it needs a frame
 * pointer that nobody knows, the step is inferred from the machine code. Stacks are full of old return addresses, so
 * such a step must land after a call that can lead to the function, and is taken back if the unwind fails further on.
 */
#include "unwind/unwind.h"

#include "unwind/frame_step.h"
#include "unwind/site.h"

/* A frame that was on the stack. */
struct cursor {
    struct registers registers;
    struct site *site;
    bool interrupted; /* its program counter is the next instruction, and no return address */
};

struct unwinder {
    struct address_space *space;
    const struct stack_copy *stack;
    native_stack *frames;
    /* How many frames are certain if the unwind fails, and if the copy ends. 0 means all. */
    size_t sure_after_failure, sure_after_end;
};

static bool knows(const struct registers *registers, unsigned number)
{
    return registers->known >> number & 1;
}

/* Without STEP_DONE the cursor becomes invalid. Sets `cfa` only if the frame runs past the end of the copy. */
static inline enum step_result follow_rule(const struct unwinder *unwinder, const struct frame_rule *rule,
                                           struct cursor *cursor, uint64_t *cfa)
{
    const uint64_t *values = cursor->registers.values;
    uint64_t sp = values[REGISTER_SP], end = sp;
    enum step_result result = frame_step_take(rule, unwinder->stack, &cursor->registers, &end);
    if (result == STEP_COPY_ENDED && rule->kind == RULE_OFFSETS && end > sp) *cfa = end;
    if (result != STEP_DONE) return result;

    /* A signal handler may run on a stack of its own. */
    if (values[REGISTER_SP] - unwinder->stack->address > unwinder->stack->size)
        return rule->is_signal ? STEP_COPY_ENDED : STEP_FAILED;
    /* Only a function that holds its return address in a register, as a leaf may, can have an empty frame. */
    bool may_be_empty = cursor->interrupted && !rule->is_signal;
    if (values[REGISTER_SP] < sp + !may_be_empty) return STEP_FAILED;

    cursor->interrupted = rule->is_signal;
    cursor->site = address_space_site(unwinder->space, values[REGISTER_PC] - !cursor->interrupted);
    return cursor->site && (cursor->interrupted || site_facts(cursor->site)->is_return) ? STEP_DONE : STEP_FAILED;
}

static enum step_result try_rule(const struct unwinder *unwinder, const struct frame_rule *rule, struct cursor *cursor)
{
    struct site *site = cursor->site;
    uint64_t unchecked_cfa;
    enum step_result result = follow_rule(unwinder, rule, cursor, &unchecked_cfa);
    return result == STEP_DONE && !site_may_return_to(site, cursor->site) ? STEP_FAILED : result;
}

static struct cursor with_frame_pointer(struct cursor cursor, uint64_t distance)
{
    cursor.registers.values[REGISTER_FP] = cursor.registers.values[REGISTER_SP] + distance;
    cursor.registers.known |= REGISTER_BIT(REGISTER_FP);
    return cursor;
}

/* The true frame pointer is among those tried. So if only one of them gives a valid caller, it is the true one. */
static enum step_result search_bounded_frame(const struct unwinder *unwinder, const struct frame_rule *rule,
                                             struct frame_pointer_distance bounds, struct cursor *cursor)
{
    const struct cursor callee = *cursor;
    size_t found = 0;
    for (uint64_t distance = bounds.least; distance <= bounds.most; distance += sizeof(uint64_t)) {
        if (distance > unwinder->stack->size) return STEP_COPY_ENDED;
        struct cursor caller = with_frame_pointer(callee, distance);
        enum step_result result = try_rule(unwinder, rule, &caller);
        if (result == STEP_COPY_ENDED) return result;
        if (result == STEP_DONE && !found++) *cursor = caller;
    }
    return found == 1 ? STEP_DONE : STEP_FAILED;
}

/* The same search over the whole copy. Its result is certain only if the copy turns out to hold the whole stack. */
static enum step_result search_dynamic_frame(struct unwinder *unwinder, const struct frame_rule *rule,
                                             struct cursor *cursor)
{
    const struct cursor callee = *cursor;
    struct callee function;
    site_function(callee.site, &function);
    size_t found = 0;
    for (uint64_t distance = 0, cfa; found < 2 && distance < unwinder->stack->size; distance += sizeof(uint64_t)) {
        struct cursor caller = with_frame_pointer(callee, distance);
        if (follow_rule(unwinder, rule, &caller, &cfa) != STEP_DONE || caller.site->module != function.module) continue;
        if (site_facts(caller.site)->call.target == function.start && !found++) *cursor = caller;
    }
    if (!unwinder->sure_after_end) unwinder->sure_after_end = unwinder->frames->count;
    return found == 1 ? STEP_DONE : STEP_FAILED;
}

static enum step_result recover_frame_pointer(struct unwinder *unwinder, const struct frame_rule *rule,
                                              struct cursor *cursor)
{
    struct frame_pointer_distance bounds;
    switch (site_frame_size(cursor->site, &bounds)) {
    case FRAME_BOUNDED: return search_bounded_frame(unwinder, rule, bounds, cursor);
    case FRAME_DYNAMIC_DIRECT: return search_dynamic_frame(unwinder, rule, cursor);
    default: return STEP_FAILED;
    }
}

static bool lacks_frame_pointer(const struct frame_rule *rule, const struct cursor *cursor)
{
    return rule->cfa_register == REGISTER_FP && !knows(&cursor->registers, REGISTER_FP);
}

static enum step_result follow_epilogue(struct unwinder *unwinder, struct cursor *cursor)
{
    const struct frame_rule *rule = site_epilogue_rule(cursor->site, cursor->interrupted);
    if (rule->kind == RULE_NONE) return STEP_FAILED;
    if (lacks_frame_pointer(rule, cursor)) return recover_frame_pointer(unwinder, rule, cursor);
    enum step_result result = try_rule(unwinder, rule, cursor);
    /* A walk that strayed into the next function, or took a switch for a tail call, is off by one word. */
    return result == STEP_DONE && cursor->registers.values[REGISTER_SP] % CPU_STACK_ALIGNMENT ? STEP_FAILED : result;
}

/* Hand-written leaf functions often push registers and leave that out of their unwind record. */
static bool may_have_wrong_record(const struct frame_rule *rule, const struct cursor *cursor)
{
    return cursor->interrupted && rule->kind == RULE_OFFSETS && rule->cfa_register == REGISTER_SP;
}

static enum step_result step(struct unwinder *unwinder, const struct frame_rule *rule, struct cursor *cursor)
{
    bool needs_frame_pointer = rule->kind != RULE_NONE && lacks_frame_pointer(rule, cursor);
    if (rule->kind != RULE_NONE && !needs_frame_pointer) {
        struct cursor before;
        bool may_retry = may_have_wrong_record(rule, cursor);
        if (may_retry) before = *cursor;
        enum step_result result = follow_rule(unwinder, rule, cursor, &VEC_LAST(unwinder->frames).cfa);
        if (result != STEP_FAILED || !may_retry) return result;
        *cursor = before;
    }
    if (!unwinder->sure_after_failure) unwinder->sure_after_failure = unwinder->frames->count;
    return needs_frame_pointer ? recover_frame_pointer(unwinder, rule, cursor) : follow_epilogue(unwinder, cursor);
}

static enum unwind_result give_up(const struct unwinder *unwinder, enum step_result result)
{
    native_stack *frames = unwinder->frames;
    if (result == STEP_COPY_ENDED && !unwinder->sure_after_end) return UNWIND_COPY_ENDED;
    if (unwinder->sure_after_failure) {
        frames->count = unwinder->sure_after_failure;
        VEC_LAST(frames).cfa = VEC_LAST(frames).sp;
    }
    return UNWIND_FAILED;
}

/* A new thread starts in the middle of its creator's function, on an empty stack. No unwind record fits both. */
static bool is_new_thread(struct site *site, const struct registers *registers)
{
    if (!knows(registers, REGISTER_RESULT) || registers->values[REGISTER_RESULT] || !site->module->file) return false;
    struct address_range before = {site->address - CPU_CLONE_CODE_SIZE, site->address};
    return cpu_returns_to_clone(binary_bytes(site->module->file, before), registers,
                                site_facts(site)->rule.kind != RULE_NONE);
}

enum unwind_result unwind_stack(struct address_space *space, const struct registers *registers,
                                const struct stack_copy *stack, native_stack *frames)
{
    frames->count = 0;
    if (!knows(registers, REGISTER_SP) || !knows(registers, REGISTER_PC)) return UNWIND_FAILED;
    struct unwinder unwinder = {.space = space, .stack = stack, .frames = frames};
    struct cursor cursor = {*registers, address_space_site(space, registers->values[REGISTER_PC]), .interrupted = true};
    if (!cursor.site) return UNWIND_FAILED;
    bool new_thread = is_new_thread(cursor.site, registers);
    for (;;) {
        uint64_t sp = cursor.registers.values[REGISTER_SP];
        VEC_PUSH(frames, (struct native_frame){cursor.site, sp, sp});
        const struct frame_rule *rule = &site_facts(cursor.site)->rule;
        if (rule->kind == RULE_OUTERMOST || new_thread) return UNWIND_COMPLETE;
        enum step_result result = step(&unwinder, rule, &cursor);
        if (result != STEP_DONE) return give_up(&unwinder, result);
        VEC_LAST(frames).cfa = cursor.registers.values[REGISTER_SP];
    }
}
