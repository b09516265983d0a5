/* Code objects, identified by their contents, because a new one can reuse the address of a freed one. */
#pragma once

#include "cpython/lines.h"
#include "pyprof/tool.h"
#include "util/map.h"

/* Never freed. */
struct code {
    uint64_t key;
    struct tool_code named;
    bool is_generator; /* or a coroutine */
    bool is_shim;      /* the interpreter's own, which no traceback shows */
    struct line_table lines;
    struct map frames_by_instruction, frames_by_line; /* ids, plus one */
};

/* NULL if there is no code object at `address`. */
struct code *codes_at(const struct layout *layout, uint64_t address);
/* The id of the profile's frame for that instruction's line, or `otherwise` if it has no line. */
uint32_t codes_line_frame(struct code *code, int32_t instruction, uint32_t otherwise);
