#include "platform/linux/proc.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "platform/clock.h"
#include "util/alloc.h"

int proc_open(pid_t pid, const char *name, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return open(path, flags | O_CLOEXEC);
}

char *proc_read_all(int fd, size_t *size)
{
    enum {
        CHUNK = 4096
    };
    if (fd < 0) return NULL;
    VEC(char) text = {0};
    ssize_t got = 0;
    do {
        text.count += (size_t)got;
        VEC_RESERVE(&text, text.count + CHUNK);
        got = read(fd, text.items + text.count, CHUNK);
    } while (got > 0);
    if (got < 0) {
        VEC_FREE(&text);
        return NULL;
    }
    text.items[text.count] = '\0';
    if (size) *size = text.count;
    return text.items;
}

char *proc_read(pid_t pid, const char *name, size_t *size)
{
    AUTO_CLOSE int fd = proc_open(pid, name, O_RDONLY);
    return proc_read_all(fd, size);
}

long proc_read_setting(const char *path)
{
    char text[32];
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return proc_reread(fd, text, sizeof text) ? strtol(text, NULL, 10) : 0;
}

char *proc_link(pid_t pid, const char *name)
{
    char target[PATH_MAX];
    AUTO_FREE char *path = alloc_printf("/proc/%d/%s", pid, name);
    ssize_t size = readlink(path, target, sizeof target);
    return size < 0 ? NULL : alloc_printf("%.*s", (int)size, target);
}

bool proc_reread(int fd, char *buffer, size_t size)
{
    ssize_t got = pread(fd, buffer, size - 1, 0);
    if (got <= 0) return false;
    buffer[got] = '\0';
    return true;
}

bool proc_status_number(pid_t pid, const char *field, long *number)
{
    AUTO_FREE char *status = proc_read(pid, "status", NULL);
    AUTO_FREE char *label = alloc_printf("\n%s:", field);
    char *line = status ? strstr(status, label) : NULL;
    if (!line) return false;
    *strchrnul(line + 1, '\n') = '\0';
    const char *last = strrchr(line, '\t');
    if (last) *number = strtol(last, NULL, 10);
    return last != NULL;
}

static uint64_t signal_set(const char *status, const char *label)
{
    const char *line = status ? strstr(status, label) : NULL;
    return line ? strtoull(line + strlen(label), NULL, 16) : 0;
}

struct signal_state proc_signal_state(pid_t tid)
{
    const uint64_t harmless = SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH);
    AUTO_FREE char *status = proc_read(tid, "status", NULL);
    struct signal_state signals = {.own_pending = signal_set(status, "\nSigPnd:"),
                                   .blocked = signal_set(status, "\nSigBlk:"),
                                   .caught = signal_set(status, "\nSigCgt:")};
    signals.pending = signals.own_pending | signal_set(status, "\nShdPnd:");
    signals.ignored = signal_set(status, "\nSigIgn:") | (status ? harmless & ~signals.caught : 0);
    return signals;
}

bool proc_takes_signal(pid_t pid, int signal)
{
    struct signal_state signals = proc_signal_state(pid);
    return (signals.caught | signals.blocked) & SIGNAL_BIT(signal);
}

bool proc_has_capability(int capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 &&
           sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

bool proc_has_ended(pid_t tid)
{
    AUTO_FREE char *status = proc_read(tid, "status", NULL);
    return !status || strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX");
}

const char *proc_stat_field(const char *stat, int number)
{
    const char *space = strrchr(stat, ')'); /* the second field is a name, and can hold anything */
    for (int field = 2; space && field < number; field++) space = strchr(space + 1, ' ');
    return space ? space + 1 : NULL;
}

int64_t proc_stat_cpu(const char *stat, int number)
{
    const char *user = proc_stat_field(stat, number), *system = proc_stat_field(stat, number + 1);
    return user && system ? (strtoll(user, NULL, 10) + strtoll(system, NULL, 10)) * (SECOND / sysconf(_SC_CLK_TCK)) : 0;
}

bool proc_list_numbers(const char *folder, pid_list *list)
{
    DIR *directory = opendir(folder);
    if (!directory) return false;
    for (struct dirent *entry; (entry = readdir(directory));)
        if (isdigit((unsigned char)entry->d_name[0])) VEC_PUSH(list, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(directory);
    return true;
}

bool proc_descriptors(pid_t pid, pid_list *list)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    return proc_list_numbers(path, list);
}
