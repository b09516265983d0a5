/*
 * Telling apart functions that share a name, a file and a first line: lambdas and comprehensions on one line, and code
 * that was generated from a string, such as the methods of dataclasses. All of these need the GIL, and run no Python.
 */
#pragma once

#include "agent/calls/text.h"

enum code_identity_kind {
    CODE_UNIQUE,
    CODE_ANONYMOUS,
    CODE_GENERATED,
};

bool code_identity_bind(void);

enum code_identity_kind code_identity_kind(const struct text *name, const struct text *file);
/* A bytes object that is unique to this code object. Holding a reference to it does not keep the code alive. */
uint64_t code_identity_token(uint64_t code);
/* The __qualname__ of the frame's function. Where a frame does not know its function, the name of its code. */
uint64_t code_identity_function_name(uint64_t frame);
/* Where a frame does not know its function: appends `Class.` if it runs a method of its first argument. */
void code_identity_append_class(struct text *name, uint64_t frame);
/* A hash of what the code does, which is the same in every process. */
uint32_t code_identity_digest(uint64_t code);
/* Where the code starts in its first line, or 0 if the interpreter does not say. */
uint32_t code_identity_column(uint64_t code);
