/* The text of one source file, and which of its lines belong to a frame's function. */
#pragma once

#include "platform/file.h"
#include "profile/profile.h"

/* All zeros is a file that could not be read. */
struct source_file {
    char *text;
    size_t size;
    VEC(const char *) lines;
};

/* `fd` may be -1. A file that is huge, or is not text, stays empty. */
void source_file_init(struct source_file *file, file_handle fd);
void source_file_deinit(struct source_file *file);

/*
 * Adds the lines of profile_source_range() that are the function's own: not the next function's, and not the body of
 * a nested function. Of a module, a class body or a lambda it adds only the frame's line. It adds nothing if the
 * function is not where the frame says, since the file is then no longer the one that was compiled.
 */
void source_file_copy_lines(const struct source_file *file, const struct frame *frame, struct profile *profile);
