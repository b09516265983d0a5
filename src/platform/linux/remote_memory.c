#include "platform/remote_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "platform/linux/proc.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    BATCH = 256
};

static struct iovec remote_vector(uint64_t address, size_t size)
{
    return (struct iovec){(void *)(uintptr_t)address, size};
}

/* A seccomp filter that refuses process_vm_readv gives one of these errors, and /proc/PID/mem is read instead.
 * If EPERM was about the process instead, its memory file is refused too. */
static bool may_be_filtered(ssize_t result)
{
    return result < 0 && (errno == ENOSYS || errno == EPERM);
}

/* A descriptor would go stale at an exec, so none is kept. Sets errno as process_vm_readv does. */
static int open_memory_file(pid_t pid)
{
    int fd = proc_open(pid, "mem", O_RDONLY);
    if (fd < 0 && errno == EACCES) {
        /* The files of a process that has ended belong to root. */
        AUTO_FREE char *program = proc_link(pid, "exe");
        if (program || errno != ENOENT) errno = EPERM;
    }
    if (fd < 0 && errno == ENOENT) errno = ESRCH;
    return fd;
}

static size_t read_memory_file(int fd, uint64_t address, void *buffer, size_t size)
{
    ssize_t got = pread(fd, buffer, size, (off_t)address);
    if (got > 0) return (size_t)got;
    errno = got ? EFAULT : ESRCH;
    return 0;
}

static size_t read_ranges_from_file(pid_t pid, const struct remote_range *ranges, size_t count)
{
    AUTO_CLOSE int fd = open_memory_file(pid);
    size_t done = 0;
    for (; fd >= 0 && done < count; done++)
        if (read_memory_file(fd, ranges[done].address, ranges[done].buffer, ranges[done].size) != ranges[done].size)
            break;
    return done;
}

bool remote_call_is_refused(void)
{
    return may_be_filtered(process_vm_readv(getpid(), NULL, 0, NULL, 0, 0));
}

size_t remote_read(pid_t pid, uint64_t address, void *buffer, size_t size)
{
    struct iovec here = {buffer, size}, there = remote_vector(address, size);
    ssize_t got = process_vm_readv(pid, &here, 1, &there, 1, 0);
    if (!may_be_filtered(got)) return got < 0 ? 0 : (size_t)got;
    AUTO_CLOSE int fd = open_memory_file(pid);
    return fd < 0 ? 0 : read_memory_file(fd, address, buffer, size);
}

size_t remote_read_ranges(pid_t pid, const struct remote_range *ranges, size_t count)
{
    size_t done = 0;
    while (done < count) {
        struct iovec here[BATCH], there[BATCH];
        size_t batch = MIN(count - done, BATCH);
        for (size_t i = 0; i < batch; i++) {
            here[i] = (struct iovec){ranges[done + i].buffer, ranges[done + i].size};
            there[i] = remote_vector(ranges[done + i].address, ranges[done + i].size);
        }
        ssize_t got = process_vm_readv(pid, here, batch, there, batch, 0);
        if (may_be_filtered(got)) return done + read_ranges_from_file(pid, ranges + done, count - done);
        for (size_t i = 0; i < batch; i++, done++) {
            got -= (ssize_t)here[i].iov_len;
            if (got < 0) return done;
        }
    }
    return done;
}
