/* The processes being followed: the first, and the descendants that matter. */
#pragma once

#include "capture/target.h"

struct family {
    struct stream *stream;
    bool subprocesses; /* without it, only the children of a process with no interpreter are followed: a launcher */
    VEC(struct target *) targets;
    struct map by_pid;
    int64_t departed_cpu;
    int64_t last_search;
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

/* The CPU time that the processes with an interpreter have used while they were followed. */
int64_t family_cpu(const struct family *family);
