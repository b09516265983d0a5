/* Applying a frame rule to a copy of the stack. */
#pragma once

#include "binary/frame_rule.h"

/*
 * Turns `registers` into the caller's; without STEP_DONE they stay as they were. Sets `cfa` if it gets that far.
 * The rule must be neither RULE_NONE nor RULE_OUTERMOST.
 */
enum step_result frame_step_take(const struct frame_rule *rule, const struct stack_copy *stack,
                                 struct registers *registers, uint64_t *cfa);
