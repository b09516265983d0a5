/* Reads the memory of the client, the program under Valgrind, so that a wild pointer cannot crash the tool. */
#pragma once

#include "cpython/memory.h"

extern struct memory client_memory;

bool client_memory_is_readable(uint64_t address, size_t size);
/* Call when memory may have stopped being readable. */
void client_memory_invalidate(void);
/* Changes whenever that is called. */
extern uint64_t client_memory_epoch;
