#include "os/proc.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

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

uint64_t proc_main_stack_start(pid_t pid)
{
    enum {
        START_STACK_FIELD = 28
    };
    char name[32];
    snprintf(name, sizeof name, "task/%d/stat", pid); /* the process's own file sums over all threads */
    AUTO_FREE char *stat = proc_read(pid, name, NULL);
    const char *field = stat ? proc_stat_field(stat, START_STACK_FIELD) : NULL;
    return field ? strtoull(field, NULL, 10) : 0;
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
    pid_list threads = {0};
    proc_threads(pid, &threads);
    VEC_EACH (thread, &threads) proc_children(pid, *thread, list);
    VEC_FREE(&threads);
}
