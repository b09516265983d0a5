/* The extents of a file's unwind records (FDEs), which outline its functions even when it is stripped. */
#pragma once

#include "binary/elf/elf_file.h"

bool unwind_record_at(struct elf_file *file, uint64_t address, struct address_range *range);
/* Where the code of the file's record number `index` starts. False after the last. */
bool unwind_record_start(struct elf_file *file, size_t index, uint64_t *start);
