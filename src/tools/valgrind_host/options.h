/* What to run under the Valgrind tool, and which part of it to measure. */
#pragma once

#include "resolve/stack_builder.h"

struct emulation_options {
    char *const *command;
    const char *mode;                  /* the name of one of the tool's modes */
    const char *const *tool_arguments; /* that mode's own options, ending with NULL; or NULL */
    const char *only;                  /* a Python function, or NULL */
    bool whole_process, lines;
    enum native_mode native;
};
