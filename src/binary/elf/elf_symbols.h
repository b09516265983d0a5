/* Symbols and relocations. The dynamic tables are found as the loader finds them, so they need no sections. */
#pragma once

#include "binary/elf/elf_file.h"

/* Sets `name` and `resolver` from the relocation by which the loader fills the pointer at `slot`, if there is one. */
bool elf_name_stub(struct binary *file, uint64_t slot, struct binary_stub *stub);
