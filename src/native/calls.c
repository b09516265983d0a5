#include "native/calls.h"

#include "native/elf_private.h"
#include "native/references.h"
#include "util/alloc.h"

enum {
    LONGEST_CALL = 8, /* less any prefixes, without which it is still a call */
    MOST_TAIL_CALLS = 64,
    LONGEST_STUB = 16,
    SHORT_JUMP_REACH = 130,
};

/* Code cannot be decoded backwards, so the bytes may allow both. */
struct call_readings {
    bool indirect;
    uint64_t target; /* 0 without a direct one */
};

static struct call_readings read_call(const struct site *site)
{
    struct call_readings readings = {0};
    for (unsigned size = 1; size <= LONGEST_CALL; size++) {
        struct cpu_instruction instruction;
        if (!module_decode(site->module, site->address + 1 - size, &instruction)) continue;
        if (instruction.operation != CPU_CALL || instruction.size != size) continue;
        if (instruction.target)
            readings.target = instruction.target;
        else
            readings.indirect = true;
    }
    return readings;
}

bool calls_anything(const struct site *site)
{
    struct call_readings readings = read_call(site);
    return readings.indirect || readings.target;
}

bool calls_directly(const struct site *site, struct callee callee)
{
    return site->module == callee.module && read_call(site).target == callee.start;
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
        if (!instruction.target) return false;
        if (!range_holds(part, instruction.target)) add_tail_call(calls, instruction.target);
    }
    return true;
}

bool calls_perhaps(const struct site *site, struct callee callee)
{
    struct call_readings readings = read_call(site);
    if (readings.indirect) return true;
    struct tail_calls calls = {.targets = {readings.target}, .count = readings.target != 0};
    for (size_t i = 0; i < calls.count; i++) {
        if (site->module == callee.module && module_function_start(callee.module, calls.targets[i]) == callee.start)
            return true;
        if (!list_tail_calls(site->module, calls.targets[i], &calls)) return true;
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
