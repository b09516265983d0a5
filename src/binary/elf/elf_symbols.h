/* Symbols and relocations. The dynamic tables are found as the loader finds them, so they need no sections. */
#pragma once

#include "binary/elf/elf_file.h"

/* The relocation by which the loader fills the pointer at `slot`, or NULL. */
const Elf64_Rela *elf_slot_relocation(struct binary *file, uint64_t slot);
/* The name of the relocation's symbol, or NULL. */
const char *elf_relocation_name(struct binary *file, const Elf64_Rela *relocation);
