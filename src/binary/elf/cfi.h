/* DWARF's call frame information (CFI), as libdw gives it: where an unwind record puts one register. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* Where a caller's register is. For a simple expression, libdw points `operations` at `storage`. */
struct location {
    Dwarf_Op storage[3], *operations;
    size_t count; /* 0 for a register that is unchanged or lost */
};

static inline void locate(Dwarf_Frame *frame, unsigned number, struct location *location)
{
    if (dwarf_frame_register(frame, (int)number, location->storage, &location->operations, &location->count) != 0)
        *location = (struct location){0};
}

static inline bool is_cfa_offset(const struct location *location, int64_t *offset)
{
    const Dwarf_Op *operations = location->operations;
    if (!location->count || location->count > 2 || operations[0].atom != DW_OP_call_frame_cfa) return false;
    *offset = location->count == 2 ? (int64_t)operations[1].number : 0;
    return location->count == 1 || operations[1].atom == DW_OP_plus_uconst;
}
