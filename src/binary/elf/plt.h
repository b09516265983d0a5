/* The stubs through which code calls into other files. */
#pragma once

#include "binary/elf/elf_private.h"

struct plt_stub {
    struct address_range range;
    const Elf64_Rela *relocation; /* of the pointer that it jumps through */
};

bool plt_table_at(struct elf_file *file, uint64_t address, struct address_range *table);
bool plt_stub_at(struct elf_file *file, uint64_t address, struct plt_stub *stub);
