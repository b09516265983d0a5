/*
 * The files as one process sees them: under its root, and with its user's rights. No path leads out of that root, and
 * pyprof's own root never stands in for another. It holds no descriptor, which would keep the target's mounts busy.
 */
#pragma once

#include <stdint.h>

#include "platform/linux/file_user.h"

struct process_root {
    pid_t pid, thread; /* through which it was seen: the main thread may have ended */
    uint64_t identity; /* of the folder and the mounts below it; 0 if the process was never seen */
    bool is_ours;      /* so that it can be reached after the process has ended */
    struct file_user user;
};

/* Notes what holds now. If the process has ended it returns false, and what was noted before stays. */
bool process_root_read(struct process_root *root, pid_t pid);
/* Our own root, for a file that was found there without its process. A negative id is that of a core file. */
struct process_root process_root_ours(pid_t pid);

/* An O_PATH handle, or -1. */
int process_root_handle(const struct process_root *root);
/* A descriptor of the regular file at an absolute path, or -1. */
int process_root_open(const struct process_root *root, const char *path);
/* /proc shows a chroot's paths from outside. Returns the end of `path` that names the same file inside, or NULL. */
const char *process_root_inner_path(const struct process_root *root, const char *path);
