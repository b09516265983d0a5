/*
 * The files as one process sees them: under its root folder, and with its user's rights. No path leads out of that
 * root, and a file that is missing there is never taken from pyprof's own root. The struct keeps nothing open, because
 * that would stop the target's file systems from being unmounted.
 */
#pragma once

#include "platform/file_user.h"

struct process_root {
    process_id pid;
    thread_id thread;  /* through which the root was read: the main thread may have ended */
    uint64_t identity; /* of the folder and the mounts below it; 0 if it was never read */
    bool is_ours;      /* it is pyprof's root too, and so can be reached after the process has ended */
    struct file_user user;
};

/* Reads the present root and user. If the process has ended, it returns false and leaves `root` as it was. */
bool process_root_read(struct process_root *root, process_id pid);
/* pyprof's own root, for a file that was found there after its process ended. A negative id stands for a core file. */
struct process_root process_root_ours(process_id pid);

/* Keeps a root, and the mounts below it, within reach after its last process has ended. */
struct root_pin *process_root_pin(const struct process_root *root);
void process_root_unpin(struct root_pin *pin);

/* Opens the regular file at an absolute path for reading, or returns -1. It never waits, and never opens a device. */
file_handle process_root_open(const struct process_root *root, const char *path);
/* The same through `pin`, unless that is NULL. */
file_handle process_root_open_pinned(const struct process_root *root, const struct root_pin *pin, const char *path);
/* The system gives a chroot's paths as seen from outside. Returns the end of `path` that is valid inside, or NULL. */
const char *process_root_inner_path(const struct process_root *root, const char *path);
/* The process's current folder as a path inside its root, on the heap; or NULL. */
char *process_root_current_folder(const struct process_root *root);

/* These two read nothing, so they check no user. A relative path starts at the process's current folder. */
bool process_root_file_info(process_id pid, const char *path, struct file_info *info);
/* If the process has ended, it looks among pyprof's own files. */
bool process_root_has_file(process_id pid, const char *path);
