/* What to put in a dump. */
#pragma once

#include "resolve/stack_builder.h"

struct dump_options {
    enum native_mode native;
    size_t repr_budget; /* characters for each local variable; 0 for no variables */
    bool shows_secrets;
    bool tasks, subprocesses, nonblocking, arguments;
};
