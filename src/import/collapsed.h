/* The parts of the reader of collapsed stacks. */
#pragma once

#include "import/importers.h"

#define BLANKS " \t\r"
#define DIGITS "0123456789"

/* Goes through a text by lines. Lines that were split by a newline in a py-spy label are joined. */
struct collapsed_lines {
    const char *rest;
    char separator;
    size_t next_number;

    /* The current line: */
    size_t number;
    byte_buffer text; /* a copy, with no blanks at its end */
};

void collapsed_lines_init(struct collapsed_lines *lines, const char *text);
/* Returns the text, which the caller may change, or NULL after the last line. */
char *collapsed_lines_next(struct collapsed_lines *lines);
void collapsed_lines_deinit(struct collapsed_lines *lines);

/* Where the last word before `end` starts, if it follows a blank and is written as numbers are; else NULL. */
const char *collapsed_last_number(const char *start, const char *end);
/* How many more brackets, round or square, open than close. */
ptrdiff_t collapsed_open_brackets(const char *start, const char *end);

/* Whether the stack begins with `PPID;TTID`. */
bool collapsed_is_austins(const char *stack);
/* Returns the thread and stack that the labels name, and overwrites them. `frames` is a cache that starts empty. */
struct profile_entry collapsed_parse_stack(struct import *import, struct map *frames, char *labels);
