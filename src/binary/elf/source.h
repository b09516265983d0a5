/* What DWARF says of an address: its functions, with their names and lines. */
#pragma once

#include "binary/elf/debug_info.h"
#include "binary/module.h"

/*
 * As module_functions, with room for one at least. `symbol` is the physical function's name, or NULL to take it from
 * the DWARF. Strings that had to be put together are in `strings`.
 */
size_t source_functions(struct debug_info *info, uint64_t address, const char *symbol, struct arena *strings,
                        struct native_function *functions, size_t capacity);
