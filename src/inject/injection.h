/* Starting the bootstrap in a running process, from a thread that is borrowed at a safe point. */
#pragma once

#include "inject/entry.h"

/*
 * Returns the address of the entrance, or 0. It gives up the search when `abandoned` becomes readable. Call it in a
 * process of its own, with SIGCHLD blocked, that exits soon after: that withdraws a stop which never came.
 */
uint64_t injection_run(const struct entry_request *request, int memory, int abandoned, struct error *error);
