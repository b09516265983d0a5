/* Finds the interpreter's symbols, and detects that an embedder has restarted the interpreter. */
#pragma once

#include "agent/agent.h"

/* Makes interpreter_symbol() look in the file that holds `code`, and in those that it needs. NULL is the global scope.
 */
void interpreter_locate(const void *code);
/* The address of a function or variable that the interpreter exports, or NULL. It takes the loader's lock. */
void *interpreter_symbol(const char *name);

/* Declares `name`, a pointer to the interpreter's function of that name, or NULL. */
#define INTERPRETER_FUNCTION(result, name, ...) result (*(name))(__VA_ARGS__) = interpreter_symbol(#name)

/* Starts at 1, and rises with each shutdown of the interpreter that follows interpreter_track_restarts(). */
unsigned interpreter_generation(void);
/* Needs the GIL, or a free-threaded build. */
void interpreter_track_restarts(void);

typedef void destructor(void *object);

/* The address of a type's tp_dealloc, which is three words after its tp_name in every version. */
static inline destructor *_Atomic *interpreter_destructor_slot(const struct layout *layout, void *type)
{
    return (destructor * _Atomic *)((char *)type + layout->type_name) + 3;
}
