/* Safely opening a path that the target controls. Each function returns a descriptor, or -1. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "platform/file_user.h"

/* Opens a regular file that is not empty, for reading. If `inode` is not 0, the file must have that inode. */
int regular_file_open(const char *path, uint64_t inode);
/* The same for an absolute path as process `pid` sees it. Neither links nor `..` lead out of its root. */
int regular_file_open_in_root(pid_t pid, const char *path);
/* The same under the folder `root`, which may be -1, and only if the user could open it. */
int regular_file_open_as(const struct file_user *user, int root, const char *path);

/* An O_PATH handle for whatever is at `path`, from the folder `base`. Links are followed only if that is a root. */
int regular_file_locate(int base, const char *path, bool base_is_root);
