/* Reports what works, what does not, and how to fix that. No process is stopped or changed. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "platform/ids.h"

/* Returns whether this user can profile at least a program that pyprof launches. */
bool doctor_examine_machine(FILE *out);

/* Returns whether the process, or a descendant, has an interpreter that can be profiled. */
bool doctor_examine_process(FILE *out, process_id pid, bool with_arguments);
