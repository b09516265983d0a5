/* The checks that each operating system makes in its own folder, as it does doctor_examine_machine(). */
#pragma once

#include <stdio.h>

#include "sampler/process_tree.h"

/* Notes it if the process's memory, which has just been read, can be read only in a slow way. */
void system_examine_reading(FILE *out, process_id pid);
/* Notes what the system withholds about the threads of a process that runs CPython. */
void system_examine_threads(FILE *out, const struct target *target);
/* Lists the binaries of the processes that run CPython which lack symbols or debug information. */
void system_examine_libraries(FILE *out, const struct process_tree *tree);
