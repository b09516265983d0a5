/*
 * The names of what --builtins counts: built-in functions, and objects whose call runs C code, such as ufuncs, Cython
 * functions and the wrappers of lru_cache. A class is neither. All of these need the GIL.
 */
#pragma once

#include "agent/calls/text.h"

bool callables_init(void);

/* Whether a call of an instance is counted, although the instance is no built-in function. */
bool callables_is_counted_type(void *type);
/* The slot wrapper that the type itself has as `__call__`, or NULL. */
void *callables_own_wrapper(void *type);

void callables_name_builtin(struct text *name, const void *builtin);
/*
 * Returns false if the call is not counted. `first_argument` may be NULL. This allocates objects, so the collector and
 * other threads may run meanwhile, and the agent may stop. No exception may be under way.
 */
bool callables_name(struct text *name, void *callable, void *first_argument);
