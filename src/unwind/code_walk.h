/* Following the paths through some code, with a symbolic state. Each instruction is run once. */
#pragma once

#include "binary/module.h"
#include "unwind/symbolic.h"

struct code_path {
    uint64_t address;
    struct symbolic_state state; /* before the instruction there */
};

struct code_walk {
    struct code_path path;
    struct cpu_instruction instruction;

    struct module *module;
    bool is_on_path;
    struct map visited;
    /* A call may not return, and then unrelated code follows it. So the paths after calls are followed last. */
    VEC(struct code_path) branches, after_calls;
};

void code_walk_init(struct code_walk *walk, struct module *module, uint64_t address);
void code_walk_deinit(struct code_walk *walk);

/* Moves `path` and `instruction` on to an instruction not yet visited. False when there is none, or after too many. */
bool code_walk_next(struct code_walk *walk);
/* Ends the current path before its instruction. */
void code_walk_abandon(struct code_walk *walk);
/* Starts another path. */
void code_walk_add(struct code_walk *walk, const struct code_path *path);
