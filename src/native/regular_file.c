#include "native/regular_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "util/alloc.h"

int regular_file_open(const char *path, uint64_t inode)
{
    /* O_PATH neither waits for a FIFO nor wakes a device, and pins what the path led to. */
    AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) != 0) return -1;
    if (!S_ISREG(status.st_mode) || !status.st_size || (inode && status.st_ino != inode)) return -1;
    AUTO_FREE char *pinned = alloc_printf("/proc/self/fd/%d", handle);
    return open(pinned, O_RDONLY | O_NONBLOCK | O_CLOEXEC); /* a lease on the file must not make us wait */
}
