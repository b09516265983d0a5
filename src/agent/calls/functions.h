/*
 * Maps a frame or a built-in function to its number, which is the offset of its name in the shared body.
 *
 * Code objects die and their addresses are reused, and keeping them alive would change the program. So a thread's cache
 * is keyed by the addresses of the two strings that name the code, and keeps only those alive.
 */
#pragma once

#include "agent/calls/text.h"
#include "agent/hash_table.h"

/* For a new body. It frees nothing, as the child of a fork cannot trust what other threads were doing. */
void functions_reset(void);
void functions_deinit(void);

/* These need the GIL. They return CALLS_TRUNCATED if there is no room for the name. */
uint32_t functions_of_frame(struct hash_table *cache, uint64_t frame);
uint32_t functions_of_builtin(struct hash_table *cache, const struct text *name);
/* Empties a cache. */
void functions_release(struct hash_table *cache);
