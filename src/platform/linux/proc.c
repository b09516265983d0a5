#include "platform/linux/proc.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "platform/clock.h"
#include "util/alloc.h"
#include "util/command_line.h"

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

bool proc_read_stat(pid_t pid, struct process_stat *stat)
{
    enum {
        STATE_FIELD = 3,
        PARENT_FIELD = 4,
        FLAGS_FIELD = 9,
        CHILDREN_TIME_FIELD = 16,
        THREADS_FIELD = 20,
        START_STACK_FIELD = 28,
        PF_FORKNOEXEC = 0x40
    };
    char name[32], text[1024];
    snprintf(name, sizeof name, "task/%d/stat", pid); /* the process's own file sums over all threads */
    AUTO_CLOSE int fd = proc_open(pid, name, O_RDONLY);
    if (!proc_reread(fd, text, sizeof text) || !proc_stat_field(text, START_STACK_FIELD)) return false;
    *stat = (struct process_stat){
        .parent = (pid_t)strtol(proc_stat_field(text, PARENT_FIELD), NULL, 10),
        .is_zombie =
            *proc_stat_field(text, STATE_FIELD) == 'Z' && strtol(proc_stat_field(text, THREADS_FIELD), NULL, 10) <= 1,
        .is_fork = strtoul(proc_stat_field(text, FLAGS_FIELD), NULL, 10) & PF_FORKNOEXEC,
        .stack_start = strtoull(proc_stat_field(text, START_STACK_FIELD), NULL, 10),
        .reaped_cpu = proc_stat_cpu(text, CHILDREN_TIME_FIELD),
    };
    return true;
}

uint64_t proc_main_stack_start(pid_t pid)
{
    struct process_stat stat;
    return proc_read_stat(pid, &stat) ? stat.stack_start : 0;
}

static long resident_file_pages(pid_t pid)
{
    char text[160], *cursor = text;
    AUTO_CLOSE int fd = proc_open(pid, "statm", O_RDONLY);
    if (!proc_reread(fd, text, sizeof text)) return 0;
    (void)strtol(cursor, &cursor, 10);
    (void)strtol(cursor, &cursor, 10);
    return strtol(cursor, NULL, 10);
}

/* A fork starts with hardly any of these pages. kcmp() would be certain, but is often refused. */
bool proc_shares_memory(pid_t pid, pid_t other)
{
    long pages = resident_file_pages(pid);
    return pages && pages == resident_file_pages(other);
}

long proc_newest_id(int *kept)
{
    char text[128];
    struct statfs system;
    if (*kept < 0) *kept = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    /* In some containers the file is a copy that is seconds old. */
    if (fstatfs(*kept, &system) != 0 || system.f_type != PROC_SUPER_MAGIC || !proc_reread(*kept, text, sizeof text))
        return 0;
    const char *last = strrchr(text, ' ');
    return last ? strtol(last, NULL, 10) : 0;
}

bool proc_lists_children(void)
{
    char name[48];
    snprintf(name, sizeof name, "task/%d/children", getpid());
    AUTO_CLOSE int fd = proc_open(getpid(), name, O_RDONLY);
    return fd >= 0;
}

char *proc_command_line(pid_t pid)
{
    size_t size;
    AUTO_FREE char *bytes = proc_read(pid, "cmdline", &size);
    return bytes ? command_line_pack_bytes(bytes, size) : alloc_string("");
}

char *proc_command(pid_t pid)
{
    AUTO_FREE char *packed = proc_command_line(pid);
    return command_line_text(packed, false);
}

static bool list_ids(const char *path, pid_list *list)
{
    DIR *directory = opendir(path);
    if (!directory) return false;
    for (struct dirent *entry; (entry = readdir(directory));)
        if (isdigit((unsigned char)entry->d_name[0])) VEC_PUSH(list, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(directory);
    return true;
}

bool proc_processes(pid_list *list)
{
    return list_ids("/proc", list);
}

bool proc_threads(pid_t pid, pid_list *list)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return list_ids(path, list);
}

bool proc_descriptors(pid_t pid, pid_list *list)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    return list_ids(path, list);
}

void proc_children(pid_t pid, pid_t tid, pid_list *list)
{
    char name[48];
    snprintf(name, sizeof name, "task/%d/children", tid);
    AUTO_FREE char *text = proc_read(pid, name, NULL);
    if (!text) return;
    char *cursor = text;
    for (long child; (child = strtol(cursor, &cursor, 10)) > 0;) VEC_PUSH(list, (pid_t)child);
}

void proc_all_children(pid_t pid, pid_list *list)
{
    pid_list ids = {0};
    if (proc_lists_children()) {
        proc_threads(pid, &ids);
        VEC_EACH (thread, &ids) proc_children(pid, *thread, list);
    } else {
        struct process_stat stat;
        proc_processes(&ids);
        VEC_EACH (process, &ids)
            if (proc_read_stat(*process, &stat) && stat.parent == pid) VEC_PUSH(list, *process);
    }
    VEC_FREE(&ids);
}
