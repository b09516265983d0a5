/* A frame's local variables, with short reprs. No code runs in the target. */
#pragma once

#include "cpython/repr.h"

struct local {
    char *name, *repr; /* UTF-8 as far as the target's strings are; not yet safe to show */
    uint64_t address;  /* of the value */
    bool is_argument;
};

typedef VEC(struct local) local_list;

/* Appends the bound variables of the frame at `frame`. */
void locals_read(struct object_reader reader, uint64_t frame, struct repr_style style, local_list *locals);
void locals_free(local_list *locals);
