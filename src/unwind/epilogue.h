/*
 * Rules for code without unwind records: hand-written kernels, start-up code, trampolines and a JIT compiler's output.
 * Whatever such code has done to the stack, it undoes before it returns; so the path from an instruction to a return
 * tells where the return address and the saved registers are. That needs neither a symbol nor a usual prologue.
 */
#pragma once

#include "binary/module_rules.h"

/* The rule for when the instruction at `address` is next to run, or RULE_NONE. The caller must check its result. */
struct frame_rule epilogue_rule(struct module *module, uint64_t address);
