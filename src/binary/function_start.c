/*
 * Compilers move a function's unlikely code far away, as a part with its own symbol and unwind record. Once the symbol
 * is stripped, such a part can be recognised because it starts with a frame already on the stack. A jump made with a
 * frame on the stack is no tail call, so both of its ends lie in the same function.
 */
#include "binary/function_start.h"

#include "binary/module_rules.h"
#include "binary/references.h"
#include "util/alloc.h"

enum {
    MOST_STRINGS = 16
};

static bool is_jump(const struct cpu_instruction *instruction)
{
    return instruction->target && instruction->operation != CPU_CALL;
}

/* If the jump at `jump` links a split-off part to the function that holds `other_end`, its start; else 0. */
static uint64_t owner_by_jump(struct module *module, uint64_t jump, uint64_t other_end)
{
    struct address_range other;
    if (!module_has_frame(module, jump) || !module_part(module, other_end, &other)) return 0;
    return other.start != other_end && !module_has_frame(module, other.start) ? other.start : 0;
}

static uint64_t owner_by_jump_out(struct module *module, struct address_range part)
{
    struct cpu_code code = binary_bytes(module->file, part);
    struct cpu_instruction instruction;
    uint64_t owner = 0;
    for (uint64_t at = part.start; !owner && cpu_decode(code, at, &instruction); at += instruction.size)
        if (is_jump(&instruction) && !range_holds(part, instruction.target))
            owner = owner_by_jump(module, at, instruction.target);
    return owner;
}

static uint64_t owner_by_jump_in(struct module *module, struct address_range part)
{
    reference_list references = {0};
    references_in_code(module, part, &references);
    uint64_t owner = 0;
    VEC_EACH (reference, &references)
        if (!owner && is_jump(&reference->instruction))
            owner = owner_by_jump(module, reference->address, reference->address);
    VEC_FREE(&references);
    return owner;
}

/* The start of the function that `part` was split off. 0 if it is a main part, or if that cannot be told. */
static uint64_t find_owner(struct module *module, struct address_range part)
{
    const struct symbol *symbol = symbols_find(module_symbols(module), part.start);
    if (symbol) {
        const struct symbol *owner = symbols_owner(module->symbols, symbol);
        return owner ? owner->range.start : 0;
    }
    if (!module_has_frame(module, part.start)) return 0;
    uint64_t owner = owner_by_jump_out(module, part);
    return owner ? owner : owner_by_jump_in(module, part);
}

uint64_t module_function_start(struct module *module, uint64_t address)
{
    struct address_range part;
    if (!module_part(module, address, &part)) return address;
    uint64_t start = map_get(&module->function_starts, part.start);
    if (start) return start;
    start = find_owner(module, part);
    if (!start) start = part.start;
    if (start) map_put(&module->function_starts, part.start, start);
    return start;
}

size_t module_functions_using(struct module *module, const char *text, uint64_t *starts, size_t capacity)
{
    if (!module->file) return 0;
    uint64_t strings[MOST_STRINGS];
    size_t string_count = references_find_bytes(module, text, strlen(text), strings, ARRAY_LENGTH(strings));
    reference_list references = {0};
    for (size_t i = 0; i < string_count; i++)
        references_in_code(module, (struct address_range){strings[i], strings[i] + 1}, &references);

    size_t count = 0;
    VEC_EACH (reference, &references) {
        uint64_t start = module_function_start(module, reference->address);
        size_t place = 0;
        while (place < count && starts[place] != start) place++;
        if (place == count && count < capacity) starts[count++] = start;
    }
    VEC_FREE(&references);
    return count;
}
