/* The native function at an address, as pyprof tells it. */
#pragma once

#include "pyprof/tool.h"

/* The result is never freed. Once the connection to pyprof is lost, all code counts as one stub. */
const struct tool_function *functions_at(uint64_t address);
/* Call when these addresses are mapped anew. */
void functions_forget(uint64_t start, uint64_t size, bool executable);
