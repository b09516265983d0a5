/* Explaining why a process cannot be profiled. */
#pragma once

#include <sys/types.h>

#include "util/error.h"

/* Checks that the process exists and that its memory can be read. Turns a thread's id into its process's. */
bool access_check(pid_t *pid, struct error *error);

/* Checks that no debugger holds it. */
bool access_check_untraced(pid_t pid, struct error *error);
