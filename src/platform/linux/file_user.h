/*
 * On whose behalf a file is opened. The target chooses the paths, so pyprof must not read for it what it could not read
 * itself. Switching ids for each open would take capabilities that pyprof often lacks, so the check is made here.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum {
    FILE_USER_MOST_GROUPS = 128
};

struct file_user {
    bool needs_no_check; /* the kernel's own check of pyprof is no more lenient */
    uid_t uid;
    size_t group_count;
    gid_t groups[FILE_USER_MOST_GROUPS];
};

/* Returns false if the process is gone. */
bool file_user_read(struct file_user *user, pid_t pid);
/* For a process of which nothing is known. Under root, it may read what everyone may. */
struct file_user file_user_unknown(void);

/* Whether the mode and the access control list of the file behind an O_PATH handle grant R_OK or X_OK. */
bool file_user_may(const struct file_user *user, int handle, unsigned access);
