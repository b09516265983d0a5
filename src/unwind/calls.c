#include "unwind/calls.h"

#include "binary/function_start.h"
#include "binary/module_rules.h"
#include "binary/references.h"

enum {
    LONGEST_CALL = 8, /* bytes, not counting prefixes: without them it still decodes as a call */
    MOST_TAIL_CALLS = 64,
    LONGEST_STUB = 16,
    SHORT_JUMP_REACH = 130,
};

struct call calls_ending_at(struct module *module, uint64_t last_byte)
{
    struct call call = {0};
    for (unsigned size = 1; size <= LONGEST_CALL; size++) {
        struct cpu_instruction instruction;
        if (!module_decode(module, last_byte + 1 - size, &instruction)) continue;
        if (instruction.operation != CPU_CALL || instruction.size != size) continue;
        if (instruction.target)
            call.target = instruction.target;
        else
            call.is_indirect = true;
    }
    return call;
}

struct tail_calls {
    uint64_t targets[MOST_TAIL_CALLS];
    size_t count;
};

static void add_tail_call(struct tail_calls *calls, uint64_t target)
{
    for (size_t i = 0; i < calls->count; i++)
        if (calls->targets[i] == target) return;
    if (calls->count < MOST_TAIL_CALLS) calls->targets[calls->count++] = target;
}

/* Adds the jumps out of the function at `address`. False if one is indirect, as a PLT's is, and could go anywhere. */
static bool list_tail_calls(struct module *module, uint64_t address, struct tail_calls *calls)
{
    struct address_range part;
    if (!module_part(module, address, &part)) part = (struct address_range){address, address + LONGEST_STUB};
    struct cpu_instruction instruction;
    for (uint64_t at = part.start; at < part.end && module_decode(module, at, &instruction); at += instruction.size) {
        if (instruction.operation != CPU_JUMP && instruction.operation != CPU_BRANCH) continue;
        if (instruction.target) {
            if (!range_holds(part, instruction.target)) add_tail_call(calls, instruction.target);
        } else if (!module_has_frame(module, at)) {
            return false;
        }
    }
    return true;
}

bool calls_may_reach(struct module *module, struct call call, struct callee callee)
{
    if (call.is_indirect) return true;
    struct tail_calls calls = {.targets = {call.target}, .count = call.target != 0};
    for (size_t i = 0; i < calls.count; i++) {
        if (module == callee.module && module_function_start(module, calls.targets[i]) == callee.start) return true;
        if (!list_tail_calls(module, calls.targets[i], &calls)) return true;
    }
    return false;
}

static bool has_short_jump_to(struct callee callee)
{
    struct cpu_instruction instruction;
    for (uint64_t at = callee.start - SHORT_JUMP_REACH; at != callee.start + SHORT_JUMP_REACH; at++)
        if (module_decode(callee.module, at, &instruction) && instruction.target == callee.start &&
            instruction.operation != CPU_CALL)
            return true;
    return false;
}

bool calls_are_all_direct(struct callee callee)
{
    /* Dynamic symbols, relocations and pointers in data all hold the address as a word. */
    uint64_t holder;
    if (!callee.module->file || has_short_jump_to(callee)) return false;
    if (references_find_bytes(callee.module, &callee.start, sizeof callee.start, &holder, 1)) return false;
    reference_list references = {0};
    bool all_direct =
        references_in_code(callee.module, (struct address_range){callee.start, callee.start + 1}, &references);
    VEC_EACH (reference, &references) all_direct &= reference->instruction.operation == CPU_CALL;
    VEC_FREE(&references);
    return all_direct;
}
