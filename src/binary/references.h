/* Searching a whole file for references, at about a millisecond for each megabyte. The module must have a file. */
#pragma once

#include "binary/module.h"

struct reference {
    uint64_t address; /* of the instruction */
    struct cpu_instruction instruction;
};

typedef VEC(struct reference) reference_list;

/* Appends the instructions that hold an address in `target`, except short jumps. False if there were too many. */
bool references_in_code(struct module *module, struct address_range target, reference_list *references);

/* The addresses at which the loaded part of the file holds `bytes`. Returns how many it stored. */
size_t references_find_bytes(struct module *module, const void *bytes, size_t size, uint64_t *addresses,
                             size_t capacity);
