/* What the targets that read stored profiles share. */
#pragma once

#include "fuzz.h"

/* Reads the file as `report` does, and if that works writes it in one of the formats, or as a diff with itself. */
void profiles_read(const void *file, size_t size);
