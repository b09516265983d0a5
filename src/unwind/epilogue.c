#include "unwind/epilogue.h"

#include "unwind/code_walk.h"
#include "util/alloc.h"

static bool describe_cfa(struct symbolic_value sp, struct frame_rule *rule)
{
    if (sp.root >= REGISTER_PC || sp.loads > 1) return false;
    rule->cfa_register = sp.root;
    rule->cfa_is_loaded = sp.loads;
    rule->cfa_offset = sp.offsets[0];
    return sp.loads ? !__builtin_add_overflow(sp.offsets[1], CPU_CALL_PUSHES, &rule->cfa_addend)
                    : !__builtin_add_overflow(sp.offsets[0], CPU_CALL_PUSHES, &rule->cfa_offset);
}

/* `holder` is the register that has the return address by the end, or CPU_NO_REGISTER if the stack has. */
static bool describe_return(const struct symbolic_state *state, unsigned holder, struct frame_rule *rule)
{
    rule->return_offset = -CPU_CALL_PUSHES;
    if (holder == CPU_NO_REGISTER) return rule->return_offset != 0;
    struct symbolic_value value = state->registers[holder];
    rule->return_register = value.root;
    if (!value.loads) return value.root < REGISTER_SP && !value.offsets[0];
    int64_t offset;
    if (!symbolic_difference(symbolic_source(value), state->registers[REGISTER_SP], &offset)) return false;
    rule->return_offset = (int32_t)offset;
    return offset < 0 && offset >= INT32_MIN;
}

static struct frame_rule rule_from_return(const struct symbolic_state *state, unsigned holder)
{
    struct frame_rule rule = {.kind = RULE_OFFSETS};
    struct symbolic_value sp = state->registers[REGISTER_SP];
    if (!describe_cfa(sp, &rule) || !describe_return(state, holder, &rule))
        return (struct frame_rule){.kind = RULE_NONE};
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (!(cpu_preserved_registers >> number & 1)) continue;
        struct symbolic_value value = state->registers[number], original = {.root = (uint8_t)number};
        int64_t offset;
        if (symbolic_difference(value, original, &offset) && !offset)
            rule.known_unchanged |= REGISTER_BIT(number);
        else if (symbolic_difference(symbolic_source(value), sp, &offset))
            frame_rule_save(&rule, number, offset - CPU_CALL_PUSHES);
    }
    return rule;
}

/* Code after a call that is the last thing in its function belongs to another function. */
static bool runs_off_end(const struct code_walk *walk)
{
    struct address_range part;
    return walk->instruction.operation == CPU_CALL && module_part(walk->module, walk->path.address, &part) &&
           !range_holds(part, walk->path.address + walk->instruction.size);
}

struct frame_rule epilogue_rule(struct module *module, uint64_t address)
{
    CLEANUP(code_walk_deinit) struct code_walk walk;
    code_walk_init(&walk, module, address);
    /* An indirect jump may be a tail call, but may as well be a switch: it serves only where no return is in reach. */
    struct frame_rule by_jump = {.kind = RULE_NONE};
    while (code_walk_next(&walk)) {
        if (walk.instruction.operation == CPU_RETURN) {
            struct frame_rule rule = rule_from_return(&walk.path.state, walk.instruction.from);
            if (rule.kind != RULE_NONE) return rule;
        }
        if (walk.instruction.operation == CPU_JUMP && !walk.instruction.target && by_jump.kind == RULE_NONE)
            by_jump = rule_from_return(&walk.path.state, REGISTER_LINK);
        if (runs_off_end(&walk)) code_walk_abandon(&walk);
    }
    return by_jump;
}
