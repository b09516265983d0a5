/* Finding the interpreter that an agent is to work on. */
#pragma once

#include "cpython/runtime.h"

struct interpreter {
    struct runtime runtime;
    uint64_t code; /* an address in the executable mapping that holds it */
};

/* Looks in the mapping around `code`, or in all if that is 0. */
enum runtime_search interpreter_find(struct interpreter *interpreter, pid_t pid, uint64_t code, struct error *error);
