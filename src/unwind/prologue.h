/*
 * Where the frame pointer is, for a thread that tells only its stack pointer. The way from a function's start to an
 * instruction shows how far the two have moved apart.
 */
#pragma once

#include "binary/module.h"

/* In bytes above the stack pointer. The two differ in a function that aligns its stack. */
struct frame_pointer_distance {
    uint32_t least, most;
};

/* At the instruction that holds `address`. False in a frame of dynamic size, and where the code does not tell. */
bool prologue_distance(struct module *module, uint64_t address, struct frame_pointer_distance *distance);
