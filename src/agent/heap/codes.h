/* Copies each code object into the records once. A hook on their destructor tells when an address may be reused. */
#pragma once

#include "pyprof/layout.h"

/* `type` is PyCode_Type. */
void codes_hook(const struct layout *layout, void *type);
void codes_unhook(void);

/* These need the lock. */
void codes_forget(void);
/* The id of a live code object's copy, or 0. */
uint32_t codes_id(const struct layout *layout, uint64_t code);
