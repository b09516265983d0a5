/* Noticing the processes that are new on this machine, at a bounded cost. */
#pragma once

#include "platform/process.h"
#include "util/map.h"

/* All zeros is before the first scan, to which every process is new. */
struct process_scan {
    struct map known;
    struct process_counter counter;
    long last_count;
    bool is_current; /* the last scan came well after the counter last changed */
    int64_t next;
};

void process_scan_deinit(struct process_scan *scan);

/* Whether there may be new processes, and the last scan is long enough ago. */
bool process_scan_is_due(struct process_scan *scan, int64_t now);
/* Appends the processes that were not there at the last scan. */
void process_scan_run(struct process_scan *scan, pid_list *found);
