/* Reads the .eh_frame records of loaded code, as far as is needed to unwind from one call site to the next. */
#pragma once

#include <stdbool.h>

#include "agent/heap/loaded_file.h"

enum call_rule_kind {
    CALL_RULE_NONE, /* the outermost frame, code without a record, or a record that says more than a rule can */
    CALL_RULE_SIGNAL,
    CALL_RULE_OFFSETS,
    CALL_RULE_PLAIN, /* the same, but relative to the stack pointer and all within the frame */
};

/* How to get from a frame that is in a call to its caller's. The return address lies just below the CFA. */
struct call_rule {
    int32_t cfa_offset, fp_offset; /* the second is 0 with FP_UNCHANGED */
    uint8_t kind;
    bool cfa_from_fp;   /* and not from the stack pointer */
    bool cfa_is_loaded; /* it is the word at that place, as in a function that aligns its stack */
    enum __attribute__((packed)) {
        FP_UNCHANGED,
        FP_NEAR_CFA,
        FP_NEAR_FP,
    } fp_place;
};

/* It reads nothing outside the file's readable segments, whatever they hold. */
struct call_rule eh_frame_rule(const struct loaded_file *file, uint64_t address);
/* The size of the function that starts at `address`, or 0 if no function with a record starts there. */
uint64_t eh_frame_function_size(const struct loaded_file *file, uint64_t address);
