/* Explaining why a process cannot be profiled. */
#pragma once

#include "platform/ids.h"
#include "util/error.h"

/* Whether pyprof has it in effect, within its own user namespace. */
bool access_has_capability(int capability);

/* Checks that this user may attach to a process of theirs that pyprof did not start. */
bool access_check_yama(struct error *error);

/* Checks that this user may read the processes of others. */
bool access_check_privilege(struct error *error);

/* Checks that the process exists and that its memory can be read. Turns a thread's id into its process's. */
bool access_check(process_id *pid, struct error *error);

/* Checks that a child which has not called exec yet will be readable. */
bool access_check_child(process_id child, struct error *error);

/*
 * For a process in which, and in whose descendants, no CPython was found: says what it is instead, such as PyPy or a
 * 32-bit program, or which descendant could not be read. Always returns false.
 */
bool access_explain_no_python(process_id pid, struct error *error);

/* Checks that no debugger holds it. */
bool access_check_untraced(process_id pid, struct error *error);
