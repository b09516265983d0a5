/* Finding the interpreter's functions, and moments at which the agent may start or stop. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Makes link_symbol() look in the file that holds `code`, and in those that it needs. NULL is the global scope. */
void interpreter_locate(const void *code);

/* Declares `name`, a pointer to the interpreter's function of that name, or NULL. */
#define INTERPRETER_FUNCTION(result, name, ...) result (*(name))(__VA_ARGS__) = link_symbol(#name)

enum settling {
    SETTLING_DONE,
    SETTLING_DEFERRED,   /* to the main thread, before its next instruction */
    SETTLING_IMPOSSIBLE, /* the interpreter is starting or ending */
    SETTLING_CONTENDED,
};

/* Calls tenancy_settle() from a thread that the interpreter does not know, with the GIL if that is needed. */
enum settling interpreter_settle(void);
