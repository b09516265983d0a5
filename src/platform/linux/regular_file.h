/* Opening paths that the target controls. Each function gives a descriptor, or -1. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "platform/linux/file_user.h"

/* For reading. Anything but a regular file stays unopened, as does one without `inode`, unless that is 0. */
int regular_file_open(const char *path, uint64_t inode);
/* The same for an absolute path as process `pid` sees it. Neither links nor `..` lead out of its root. */
int regular_file_open_in_root(pid_t pid, const char *path);
/* The same under the folder `root`, which may be -1, and only if the user could open it. */
int regular_file_open_as(const struct file_user *user, int root, const char *path);

/* An O_PATH handle for whatever is at `path`, from the folder `base`. Only within a root are links followed. */
int regular_file_locate(int base, const char *path, bool base_is_root);
