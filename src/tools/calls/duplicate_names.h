/*
 * Different functions can have the same name, file and first line, as two lambdas on one line do. A profile would merge
 * them, so they are numbered: `<lambda>#1`, `<lambda>#2`. A function without such a duplicate keeps its name.
 */
#pragma once

#include "profile/profile.h"
#include "pyprof/calls.h"

/* All zeros is the initial state. */
struct duplicate_names {
    VEC(struct duplicate) all;
    struct map frames; /* by common frame and digest: one more than the function's own */
    struct map counts; /* by common frame */
};

/* Returns the frame for `function`. `common` is the frame that it would share with its duplicates. */
uint32_t duplicate_names_frame(struct duplicate_names *duplicates, struct profile *profile, uint32_t common,
                               const struct calls_function *function);
/* Once all are known, numbers them from left to right, or else in the order of their first calls. */
void duplicate_names_number(struct duplicate_names *duplicates, struct profile *profile);
void duplicate_names_deinit(struct duplicate_names *duplicates);
