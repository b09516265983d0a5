/* A process's command line, which an exec replaces and setproctitle() overwrites. */
#pragma once

#include "platform/process.h"

/* All zeros is ready. */
struct process_title {
    uint64_t fingerprint, hash; /* of its start, as the platform gives it, and of the whole title */
    unsigned changes;
    int64_t next_check;
};

/* The title, on the heap, if it is not the one that was last returned; otherwise NULL. The first can be "". */
char *process_title_read(struct process_title *title, process_id pid);
/* The same at the cost of about a microsecond, but only for a change near its start. */
char *process_title_check(struct process_title *title, struct os_process *process, int64_t now);
