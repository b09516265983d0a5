/*
 * Finding the frame pointer of a sleeping thread, for which the system gives only the stack pointer. The instructions
 * from a function's start up to the current one show how far apart the two are.
 */
#pragma once

#include "binary/module.h"

/* In bytes above the stack pointer. The two differ in a function that aligns its stack. */
struct frame_pointer_distance {
    uint32_t least, most;
};

/* At the instruction that holds `address`. False in a frame of dynamic size, and where the code does not tell. */
bool prologue_distance(struct module *module, uint64_t address, struct frame_pointer_distance *distance);
