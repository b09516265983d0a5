/* The processes being followed: those that the user named, and the descendants that matter. */
#pragma once

#include "capture/cpu_totals.h"
#include "capture/process_scan.h"

struct family {
    struct stream *stream;
    bool subprocesses;  /* without it, only the children of a process with no interpreter are followed: a launcher */
    bool seeks_orphans; /* by scanning /proc */
    bool is_subreaper;  /* they become our own children */
    pid_t launched;     /* the command that we started, or 0 */
    VEC(struct target *) targets; /* a parent comes before its children */
    struct map by_pid;
    struct cpu_totals cpu;
    struct runner_hook hook; /* for family_update(), in the processes that it knows to run Python by then */

    int64_t last_search; /* 0 while the processes that are found are older than the recording */
    int64_t last_update;
    bool lacks_child_lists;
    struct map zombies; /* lately seen, by pid */
    int64_t zombies_seen_at;
    struct process_scan scan;
    struct map departed_stacks; /* the roots of the processes that ended lately, by their stacks' start */
};

void family_deinit(struct family *family);

/* NULL if the process is gone. */
struct target *family_add(struct family *family, pid_t pid, pid_t parent, bool newborn);
/* The same for a process just born, which is added even if it is gone: its samples may be yet to come. */
struct target *family_add_fork(struct family *family, pid_t pid, pid_t parent);
void family_remove(struct family *family, struct target *target);
struct target *family_find(const struct family *family, pid_t pid);

/* Brings every process up to date, adds new ones and drops those that ended. `wakers_too` is activity_update()'s. */
void family_update(struct family *family, int64_t now, bool wakers_too);

/* The same, but looks at every thread for children, and counts CPU time from now. */
void family_restart(struct family *family, int64_t now);
/* Looks for orphans at once. */
void family_scan(struct family *family);

/* Reads the clocks. Returns the CPU time that the processes have used while they were followed. */
struct cpu_split family_read_cpu(struct family *family);
