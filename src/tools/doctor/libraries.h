/* Which of the target's files lack what it takes to name native frames. */
#pragma once

#include <stdio.h>

#include "sampler/process_tree.h"

/* Looks once at each file that a process with an interpreter runs code from. */
void libraries_examine(FILE *out, const struct process_tree *tree);
