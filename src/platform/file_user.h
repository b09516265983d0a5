/*
 * The user on whose behalf pyprof opens a file. The target chooses the paths, so pyprof must not read a file that the
 * target could not read itself. Switching user for each open needs privileges that pyprof often lacks, so it checks the
 * file's permissions instead.
 */
#pragma once

#include "platform/file.h"
#include "platform/ids.h"

enum {
    FILE_USER_MOST_GROUPS = 128
};

struct file_user {
    bool needs_no_check; /* the user may open whatever the system lets pyprof open */
    uint32_t uid;
    size_t group_count;
    uint32_t groups[FILE_USER_MOST_GROUPS];
};

/* Returns false if the process is gone. */
bool file_user_read(struct file_user *user, process_id pid);
/* For a process of which nothing is known. If pyprof runs as root, this user may read only what everyone may. */
struct file_user file_user_unknown(void);

/* Whether the user may read the open file or, with `enters`, look up a name in the open folder. */
bool file_user_may_access(const struct file_user *user, file_handle file, bool enters);
