/* Checking that a process can be profiled. Each error names the cause and the fix, in the system's own terms. */
#pragma once

#include "platform/ids.h"
#include "util/error.h"

/* Checks that this user may attach to their own processes, even those that pyprof did not start. */
bool access_check_yama(struct error *error);

/* Checks that this user may read the processes of other users. */
bool access_check_privilege(struct error *error);

/* Checks that the process exists and that its memory can be read. Turns a thread's id into its process's. */
bool access_check(process_id *pid, struct error *error);

/* Checks that a child which has not called exec yet will be readable. */
bool access_check_child(process_id child, struct error *error);

/*
 * Explains why no CPython was found in a process or its descendants: one of them runs PyPy or is a 32-bit program, or
 * could not be read. Always returns false.
 */
bool access_explain_no_python(process_id pid, struct error *error);

/* Checks that no debugger is attached to the process. */
bool access_check_untraced(process_id pid, struct error *error);
