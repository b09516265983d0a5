/* Finding the interpreter's functions, and telling it from an earlier one. */
#pragma once

#include "agent/agent.h"

/* Makes interpreter_symbol() look in the file that holds `code`, and in those that it needs. NULL is the global scope.
 */
void interpreter_locate(const void *code);

/* Declares `name`, a pointer to the interpreter's function of that name, or NULL. */
#define INTERPRETER_FUNCTION(result, name, ...) result (*(name))(__VA_ARGS__) = interpreter_symbol(#name)

/* An embedder can shut the interpreter down and start it again. This is 1 at first, and rises if it was watched then.
 */
unsigned interpreter_generation(void);
/* Needs the GIL, or a free-threaded build. */
void interpreter_track_restarts(void);
