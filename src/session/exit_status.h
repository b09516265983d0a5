/* pyprof's own exit statuses. After a launched command, pyprof may exit with that command's status instead. */
#pragma once

enum {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
};
