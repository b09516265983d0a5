#include "unwind/prologue.h"

#include "binary/function_start.h"
#include "unwind/code_walk.h"
#include "util/alloc.h"

struct function_walk {
    struct code_walk walk;
    struct address_range parts[2]; /* the main one, and the one with the wanted instruction */
    uint64_t wanted;
    bool is_reached, is_dynamic, has_switch;
    struct symbolic_state at_wanted, at_switch;
};

static bool measure(const struct symbolic_state *state, struct frame_pointer_distance *distance)
{
    struct symbolic_value fp = state->registers[REGISTER_FP], sp = state->registers[REGISTER_SP];
    int64_t least, slack = 0;
    if (!symbolic_difference(fp, sp, &least)) {
        if (sp.root != ROOT_ALIGNED || !symbolic_difference(fp, state->before_aligning, &least)) return false;
        least -= sp.offsets[0];
        slack = state->alignment - 1;
    }
    *distance = (struct frame_pointer_distance){(uint32_t)least, (uint32_t)(least + slack)};
    return least >= 0 && least + slack <= INT32_MAX;
}

static void follow_paths(struct function_walk *function)
{
    struct code_walk *walk = &function->walk;
    while (code_walk_next(walk)) {
        const struct code_path *path = &walk->path;
        if (!range_holds(function->parts[0], path->address) && !range_holds(function->parts[1], path->address)) {
            code_walk_abandon(walk);
            continue;
        }
        /* An alloca on any path counts: the path that this walk takes to the wanted instruction may bypass it. */
        function->is_dynamic |= path->state.registers[REGISTER_SP].root == ROOT_UNKNOWN;
        if (function->wanted - path->address < walk->instruction.size) {
            function->is_reached = true;
            function->at_wanted = path->state;
        }
        struct frame_pointer_distance distance;
        if (walk->instruction.operation == CPU_JUMP && !walk->instruction.target && !function->has_switch &&
            measure(&path->state, &distance)) {
            function->has_switch = true;
            function->at_switch = path->state;
        }
    }
}

/* Code that follows a jump or a return, and that no direct jump leads to, is a case of a switch. */
static void follow_cases(struct function_walk *function, struct address_range part)
{
    struct cpu_instruction instruction;
    bool falls_in = false;
    for (uint64_t at = part.start; at < part.end && module_decode(function->walk.module, at, &instruction);
         at += instruction.size) {
        enum cpu_operation operation = instruction.operation;
        if (operation == CPU_NOTHING) continue;
        if (!falls_in) {
            code_walk_add(&function->walk, &(struct code_path){at, function->at_switch});
            follow_paths(function);
        }
        falls_in = operation != CPU_JUMP && operation != CPU_RETURN && operation != CPU_TRAP;
    }
}

bool prologue_distance(struct module *module, uint64_t address, struct frame_pointer_distance *distance)
{
    struct function_walk function = {.wanted = address};
    uint64_t start = module_function_start(module, address);
    if (!module_part(module, start, &function.parts[0]) || !module_part(module, address, &function.parts[1]))
        return false;
    code_walk_init(&function.walk, module, start);
    follow_paths(&function);
    for (size_t i = 0; function.has_switch && i < ARRAY_LENGTH(function.parts); i++)
        follow_cases(&function, function.parts[i]);
    code_walk_deinit(&function.walk);
    return function.is_reached && !function.is_dynamic && measure(&function.at_wanted, distance);
}
