/* Reports what works, what does not, and how to fix that. No process is stopped or changed. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "sampler/process_tree.h"

/* Returns whether this user can profile at least a program that pyprof launches. */
bool doctor_examine_machine(FILE *out);

/* Returns whether the process, or a descendant, has an interpreter that can be profiled. */
bool doctor_examine_process(FILE *out, process_id pid, bool with_arguments);

/* Each operating system has these checks in its own folder, as it has doctor_examine_machine(). */
/* Notes it if the process's memory, which has just been read, can be read only in a slow way. */
void system_examine_reading(FILE *out, process_id pid);
/* Notes what the system withholds about the threads of a process that runs CPython. */
void system_examine_threads(FILE *out, const struct target *target);
/* Lists the binaries of the processes that run CPython which lack symbols or debug information. */
void system_examine_libraries(FILE *out, const struct process_tree *tree);
