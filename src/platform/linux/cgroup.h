/* How much memory a process's control group has left, under cgroup v1 or v2. */
#pragma once

#include <limits.h>
#include <stdint.h>

struct cgroup_room {
    uint64_t bytes;            /* UINT64_MAX without a limit. Cached files count as free. */
    char limit_file[PATH_MAX]; /* that holds the limit which leaves the least */
};

/* The least that the group or any of its ancestors has left. `process` is a folder such as /proc/self. */
struct cgroup_room cgroup_memory_room(const char *process);
