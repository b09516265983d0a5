#include "unwind/code_walk.h"

enum {
    MOST_INSTRUCTIONS = 100000,
    MOST_REMOTE_INSTRUCTIONS = 1000, /* each costs a system call */
};

void code_walk_init(struct code_walk *walk, struct module *module, uint64_t address)
{
    *walk = (struct code_walk){.module = module, .path.address = address};
    symbolic_init(&walk->path.state);
    code_walk_add(walk, &walk->path);
}

void code_walk_deinit(struct code_walk *walk)
{
    map_deinit(&walk->visited);
    VEC_FREE(&walk->branches);
    VEC_FREE(&walk->after_calls);
}

void code_walk_add(struct code_walk *walk, const struct code_path *path)
{
    if (!map_get(&walk->visited, path->address)) VEC_PUSH(&walk->branches, *path);
}

void code_walk_abandon(struct code_walk *walk)
{
    walk->is_on_path = false;
}

/* Returns whether the path goes on. */
static bool run_instruction(struct code_walk *walk)
{
    const struct cpu_instruction *instruction = &walk->instruction;
    struct code_path *path = &walk->path;
    symbolic_run(&path->state, instruction);
    path->address += instruction->size;
    switch (instruction->operation) {
    case CPU_CALL: VEC_PUSH(&walk->after_calls, *path); return false;
    case CPU_BRANCH:
        /* Taking branches first gets to the end of a function sooner. */
        code_walk_add(walk, path);
        path->address = instruction->target;
        return true;
    case CPU_JUMP: path->address = instruction->target; return instruction->target != 0;
    case CPU_RETURN:
    case CPU_TRAP: return false;
    default: return true;
    }
}

static bool take_waiting_path(struct code_walk *walk)
{
    if (walk->branches.count)
        walk->path = walk->branches.items[--walk->branches.count];
    else if (walk->after_calls.count)
        walk->path = walk->after_calls.items[--walk->after_calls.count];
    else
        return false;
    return true;
}

bool code_walk_next(struct code_walk *walk)
{
    bool has_path = walk->is_on_path && run_instruction(walk);
    walk->is_on_path = false;
    if (walk->visited.count >= (walk->module->file ? MOST_INSTRUCTIONS : MOST_REMOTE_INSTRUCTIONS)) return false;
    for (; has_path || take_waiting_path(walk); has_path = false) {
        uint64_t address = walk->path.address;
        if (map_get(&walk->visited, address) || !module_decode(walk->module, address, &walk->instruction)) continue;
        map_put(&walk->visited, address, true);
        return walk->is_on_path = true;
    }
    return false;
}
