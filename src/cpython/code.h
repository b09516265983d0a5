/*
 * Copying code objects. They are freed and their addresses are reused, often with their name and line table at the old
 * addresses too, so a code object is identified by a hash of its contents: its key.
 */
#pragma once

#include "cpython/objects.h"

enum {
    CODE_LONGEST_NAME = 4096,
    CODE_LONGEST_LINE_TABLE = 1 << 22
};

/* A copy is this header, the name, the file name and the line table. */
struct code_header {
    int32_t first_line;
    uint32_t line_format;
    uint32_t name_size, file_size, lines_size;
};

/* Replaces `copy`. Returns the key, or 0 if there is no readable code object at `address`. */
uint64_t code_copy(struct object_reader reader, uint64_t address, byte_buffer *copy);

/* Where the interpreter numbers its code objects, a cheap stand-in for the key within one process. Otherwise 0. */
uint64_t code_identity(struct object_reader reader, uint64_t address);
