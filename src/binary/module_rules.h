/* The frame rules of a module: those of its unwind records, and those for well-known code that has none. */
#pragma once

#include "binary/module.h"

struct frame_rule module_frame_rule(struct module *module, uint64_t address);

/* Whether the rule has more than a return address on the stack, so that a jump at `address` is no tail call. */
bool module_has_frame(struct module *module, uint64_t address);
