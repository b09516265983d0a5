#include "native/regular_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/proc.h"
#include "util/alloc.h"

/* O_PATH neither waits for a FIFO nor wakes a device, and pins what the path led to. */
static int reopen(int handle, uint64_t inode)
{
    struct stat status;
    if (handle < 0 || fstat(handle, &status) != 0) return -1;
    if (!S_ISREG(status.st_mode) || !status.st_size || (inode && status.st_ino != inode)) return -1;
    AUTO_FREE char *pinned = alloc_printf("/proc/self/fd/%d", handle);
    return open(pinned, O_RDONLY | O_NONBLOCK | O_CLOEXEC); /* a lease on the file must not make us wait */
}

int regular_file_open(const char *path, uint64_t inode)
{
    AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
    return reopen(handle, inode);
}

int regular_file_open_in_root(pid_t pid, const char *path)
{
    AUTO_CLOSE int root = proc_open(pid, "root", O_PATH | O_DIRECTORY);
    AUTO_CLOSE int handle = root < 0 ? -1 : regular_file_locate(root, path + strspn(path, "/"), true);
    return reopen(handle, 0);
}

int regular_file_locate(int base, const char *path, bool base_is_root)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = base_is_root ? RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS : RESOLVE_NO_SYMLINKS};
    int handle = (int)syscall(SYS_openat2, base, path, &how, sizeof how);
    return handle < 0 && errno == ENOSYS ? openat(base, path, O_PATH | O_CLOEXEC) : handle; /* before Linux 5.6 */
}
