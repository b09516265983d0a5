#include "platform/linux/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <termios.h>
#include <unistd.h>

#include "platform/linux/proc.h"
#include "util/alloc.h"
#include "util/text.h"

/* Needs Linux 5.6. The permission to trace is enough for this, while /proc/PID/fd is closed to other users. */
static int copy_of(pid_t pid, int number)
{
    AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, pid, 0);
    return process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, number, 0);
}

bool descriptor_init(struct descriptor *descriptor, pid_t pid, pid_t tid, int number)
{
    *descriptor = (struct descriptor){.pid = pid, .tid = tid, .number = number, .copy = -1};
    snprintf(descriptor->path, sizeof descriptor->path, "/proc/%d/fd/%d", tid, number);
    if (stat(descriptor->path, &descriptor->file) == 0) return true;
    descriptor->copy = copy_of(pid, number);
    snprintf(descriptor->path, sizeof descriptor->path, "/proc/self/fd/%d", descriptor->copy);
    if (descriptor->copy >= 0 && fstat(descriptor->copy, &descriptor->file) == 0) return true;
    descriptor_deinit(descriptor);
    return false;
}

void descriptor_deinit(struct descriptor *descriptor)
{
    cleanup_close(&descriptor->copy);
}

bool descriptor_can_examine(pid_t pid)
{
    AUTO_CLOSE int folder = proc_open(pid, "fd", O_RDONLY | O_DIRECTORY);
    /* The kernel checks permission before the number, so EBADF means that copying is allowed. */
    return folder >= 0 || errno != EACCES || (copy_of(pid, -1) < 0 && errno == EBADF);
}

static bool read_info(const struct descriptor *descriptor, const char *field, int base, int64_t *value)
{
    char name[32];
    bool own = descriptor->copy >= 0;
    snprintf(name, sizeof name, "fdinfo/%d", own ? descriptor->copy : descriptor->number);
    AUTO_FREE char *info = proc_read(own ? getpid() : descriptor->tid, name, NULL);
    const char *line = info ? strstr(info, field) : NULL;
    if (line) *value = strtoll(line + strlen(field), NULL, base);
    return line != NULL;
}

bool descriptor_blocks(const struct descriptor *descriptor)
{
    int64_t flags;
    return read_info(descriptor, "flags:", 8, &flags) && !(flags & O_NONBLOCK);
}

int64_t descriptor_position(const struct descriptor *descriptor)
{
    int64_t position;
    return read_info(descriptor, "pos:", 10, &position) ? position : descriptor->file.st_size;
}

/* Each line is: address, references, protocol, flags, type, state, inode and path. */
static bool is_unix_stream(const struct descriptor *descriptor)
{
    AUTO_FREE char *table = proc_read(descriptor->tid, "net/unix", NULL);
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
        unsigned long fields[6] = {0};
        char *cursor = strchrnul(line, ' ');
        for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) fields[i] = strtoul(cursor, &cursor, i < 5 ? 16 : 10);
        if (fields[5] == descriptor->file.st_ino) return fields[3] == SOCK_STREAM;
    }
    return false;
}

bool descriptor_is_stream(const struct descriptor *descriptor)
{
    static const char *const streams[] = {"TCP", "MPTCP", "UNIX-STREAM", NULL};
    char protocol[32] = "";
    if (getxattr(descriptor->path, "system.sockprotoname", protocol, sizeof protocol - 1) < 0) return false;
    /* Before Linux 5.15 all kinds of local socket are named UNIX. */
    return text_starts_with_any(protocol, streams) || (strcmp(protocol, "UNIX") == 0 && is_unix_stream(descriptor));
}

int descriptor_bytes_in_pipe(const struct descriptor *descriptor)
{
    AUTO_CLOSE int opened = descriptor->copy < 0 ? open(descriptor->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    int bytes = 0;
    return ioctl(opened >= 0 ? opened : descriptor->copy, FIONREAD, &bytes) == 0 ? bytes : 0;
}

/* Under version 1 of cgroups, a socket takes on the traffic class of whoever gets a copy of it. */
static bool may_copy_socket(pid_t pid)
{
    AUTO_FREE char *theirs = proc_read(pid, "cgroup", NULL);
    if (!theirs || (!strstr(theirs, "net_cls") && !strstr(theirs, "net_prio"))) return true;
    AUTO_FREE char *ours = proc_read(getpid(), "cgroup", NULL);
    return ours && strcmp(ours, theirs) == 0;
}

int descriptor_low_water(struct descriptor *descriptor)
{
    bool is_socket = S_ISSOCK(descriptor->file.st_mode);
    if (descriptor->copy < 0 && (!is_socket || may_copy_socket(descriptor->pid)))
        descriptor->copy = copy_of(descriptor->pid, descriptor->number);
    int bytes = 1;
    if (is_socket) {
        getsockopt(descriptor->copy, SOL_SOCKET, SO_RCVLOWAT, &bytes, &(socklen_t){sizeof bytes});
        return bytes;
    }
    /* The master side of a pseudo-terminal reports the other side's settings, and does not follow them. */
    struct termios terminal;
    bool counts = tcgetattr(descriptor->copy, &terminal) == 0 && !(terminal.c_lflag & ICANON) &&
                  !terminal.c_cc[VTIME] && ioctl(descriptor->copy, TIOCGPTN, &(unsigned){0}) != 0;
    return counts ? terminal.c_cc[VMIN] : bytes;
}
