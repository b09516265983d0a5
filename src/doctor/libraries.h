/* Which of the target's files lack what it takes to name native frames. */
#pragma once

#include <stdio.h>

#include "capture/family.h"

/* Looks once at each file that a process with an interpreter runs code from. */
void libraries_examine(FILE *out, const struct family *family);
