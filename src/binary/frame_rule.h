/*
 * How to get from the registers at one instruction to those of the function's caller, whatever the file format.
 * The CFA (canonical frame address) is the value of the stack pointer in the caller, before the call.
 */
#pragma once

#include "arch/stack_copy.h"

enum rule_kind {
    RULE_NONE,
    RULE_OFFSETS,      /* nearly all code */
    RULE_PROGRAM,      /* what offsets cannot express; only the file format's own code can apply it */
    RULE_SIGNAL_FRAME, /* all registers lie at cfa_offset from the stack pointer, in order */
    RULE_OUTERMOST,
};

struct frame_rule {
    uint8_t kind;
    bool is_signal;          /* the caller was interrupted, and made no call */
    uint8_t cfa_register;    /* the one that the CFA is worked out from */
    uint8_t return_register; /* the one that the return address is restored to */

    /* For RULE_OFFSETS. */
    int32_t cfa_offset;
    int32_t return_offset; /* of the return address from the CFA; 0 while it is still in return_register */
    uint8_t saved_count;
    uint64_t known_unchanged, known_saved; /* one bit for each register */
    uint8_t saved_registers[CPU_MOST_PRESERVED];
    bool cfa_is_loaded;                        /* the CFA is the word at cfa_register + cfa_offset, plus cfa_addend */
    int16_t saved_offsets[CPU_MOST_PRESERVED]; /* from the CFA */
    int16_t cfa_addend;

    void *program; /* for RULE_PROGRAM; the binary owns it */
};

/* The result of applying a rule. */
enum step_result {
    STEP_DONE,
    STEP_COPY_ENDED, /* the frame goes on past the end of the copied stack */
    STEP_FAILED,
};

/* Notes in a RULE_OFFSETS where a register is saved. False if the rule cannot express that. */
static inline bool frame_rule_save(struct frame_rule *rule, unsigned number, int64_t offset)
{
    if (rule->saved_count == CPU_MOST_PRESERVED || offset != (int16_t)offset || offset >= 0) return false;
    rule->saved_registers[rule->saved_count] = (uint8_t)number;
    rule->saved_offsets[rule->saved_count++] = (int16_t)offset;
    rule->known_saved |= REGISTER_BIT(number);
    return true;
}
