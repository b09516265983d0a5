/* How to get from the registers at one instruction to those of the function's caller. */
#pragma once

#include "binary/module_private.h"
#include "unwind/unwind.h"

enum rule_kind {
    RULE_NONE,
    RULE_OFFSETS,      /* nearly all code */
    RULE_EXPRESSIONS,  /* whatever else DWARF can say */
    RULE_SIGNAL_FRAME, /* all registers lie at cfa_offset from the stack pointer, in order */
    RULE_OUTERMOST,
};

struct frame_rule {
    uint8_t kind;
    bool is_signal;          /* the caller was interrupted, and made no call */
    uint8_t cfa_register;    /* the one that the CFA is worked out from */
    uint8_t return_register; /* the one that DWARF restores the return address to */

    /* For RULE_OFFSETS. */
    int32_t cfa_offset;
    int32_t return_offset; /* of the return address from the CFA; 0 while it is still in return_register */
    uint8_t saved_count;
    uint64_t known_unchanged, known_saved; /* one bit for each register */
    uint8_t saved_registers[CPU_MOST_PRESERVED];
    bool cfa_is_loaded;                        /* the CFA is the word at cfa_register + cfa_offset, plus cfa_addend */
    int16_t saved_offsets[CPU_MOST_PRESERVED]; /* from the CFA */
    int16_t cfa_addend;

    Dwarf_Frame *frame; /* for RULE_EXPRESSIONS; the module owns it */
};

/* From .eh_frame, else .debug_frame. */
struct frame_rule frame_rule_at(struct module *module, uint64_t address);

/* Whether the unwind record has more than a return address on the stack, so that a jump there is no tail call. */
bool frame_rule_has_frame(struct module *module, uint64_t address);

/* Notes in a RULE_OFFSETS where a register is saved. False if the rule cannot say so. */
bool frame_rule_save(struct frame_rule *rule, unsigned number, int64_t offset);
