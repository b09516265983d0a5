/* A file's DWARF, from the file or its debug file. Each unit is indexed by address when it is first needed. */
#pragma once

#include "binary/elf/elf_file.h"

/* A function, an inlined call, a namespace or a type. */
struct scope {
    Dwarf_Die die;
    struct scope *parent; /* NULL at the top of a unit */
};

/* Read on the first call, and owned by the file. Never NULL: without DWARF it finds nothing. */
struct debug_info *debug_info_of(struct binary *file);
void debug_info_destroy(struct debug_info *info);

/* The rules in .debug_frame, or NULL. */
Dwarf_CFI *debug_info_cfi(struct debug_info *info);

/* The compilation unit that covers `address`. */
bool debug_info_unit(struct debug_info *info, uint64_t address, Dwarf_Die *unit);
/* The innermost function or inlined call at `address`, or NULL. */
struct scope *debug_info_scope(struct debug_info *info, Dwarf_Die *unit, uint64_t address);
/* The scope in which a function is declared, or NULL. */
struct scope *debug_info_parent(struct debug_info *info, Dwarf_Die *function);
