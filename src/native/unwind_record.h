/* The extents of a file's unwind records (FDEs), which outline its functions even when it is stripped. */
#pragma once

#include "native/elf_file.h"

bool unwind_record_at(struct elf_file *file, uint64_t address, struct address_range *range);
