/* From the linker's name for a function to the programmer's. */
#pragma once

#include <stddef.h>

/* On the heap: demangled, and without parameters, symbol version or compiler's suffix. */
char *symbol_name_readable(const char *name);

/* For the name of a part that was split off a function, the length of that function's name within it; else 0. */
size_t symbol_name_owner_length(const char *name);
