/* A process's command line, which an exec replaces and setproctitle() overwrites. */
#pragma once

#include <stdint.h>

#include "platform/ids.h"

struct process_title {
    process_id pid;
    int fd;
    uint64_t start_hash, hash; /* of the first bytes as the kernel gives them, and of the whole title */
    unsigned changes;
    int64_t next_check;
};

void process_title_init(struct process_title *title, process_id pid);
void process_title_deinit(struct process_title *title);

/* The title, on the heap, if it is not the one that was last returned; otherwise NULL. The first can be "". */
char *process_title_read(struct process_title *title);
/* The same at the cost of about a microsecond, but only for a change in the first 512 bytes. */
char *process_title_check(struct process_title *title, int64_t now);
