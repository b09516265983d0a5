#include "platform/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "platform/linux/proc.h"
#include "util/alloc.h"

void os_thread_init(struct os_thread *task, pid_t pid, pid_t tid)
{
    *task = (struct os_thread){.pid = pid, .tid = tid, .usage_fd = -1, .state_fd = -1, .switches_fd = -1};
}

void os_thread_deinit(struct os_thread *task)
{
    cleanup_close(&task->usage_fd);
    cleanup_close(&task->state_fd);
    cleanup_close(&task->switches_fd);
}

/* Half of the descriptors are left for other files. */
static bool may_keep(int fd)
{
    struct rlimit files;
    return getrlimit(RLIMIT_NOFILE, &files) == 0 && (rlim_t)fd < files.rlim_cur / 2;
}

static bool read_file(const struct os_thread *task, int *kept, const char *name, char *buffer, size_t size)
{
    if (*kept >= 0) return proc_reread(*kept, buffer, size);
    char path[48];
    snprintf(path, sizeof path, "task/%d/%s", task->tid, name);
    AUTO_CLOSE int fd = proc_open(task->pid, path, O_RDONLY);
    if (!proc_reread(fd, buffer, size)) return false;
    if (may_keep(fd)) *kept = TAKE_FD(fd);
    return true;
}

/* Leaves `*cursor` after the whole number that follows `label` and a colon. */
static uint64_t number_after(const char *text, const char *label, char **cursor)
{
    const char *line = strstr(text, label), *colon = line ? strchr(line, ':') : NULL;
    return colon ? strtoull(colon + 1, cursor, 10) : 0;
}

static bool read_status(const struct os_thread *task, uint64_t *switches, bool *is_running)
{
    char path[48];
    snprintf(path, sizeof path, "task/%d/status", task->tid);
    AUTO_FREE char *status = proc_read(task->pid, path, NULL);
    if (!status) return false;
    *switches = number_after(status, "\nvoluntary_ctxt_switches", NULL) +
                number_after(status, "\nnonvoluntary_ctxt_switches", NULL);
    *is_running = strstr(status, "\nState:\tR");
    return true;
}

static bool read_usage_without_schedstat(struct os_thread *task, struct thread_usage *usage)
{
    enum {
        USER_TIME_FIELD = 14
    };
    char text[1024];
    uint64_t switches;
    bool is_running;
    if (!read_file(task, &task->state_fd, "stat", text, sizeof text) || !read_status(task, &switches, &is_running))
        return false;
    *usage = (struct thread_usage){
        .cpu = proc_stat_cpu(text, USER_TIME_FIELD), .slices = switches + is_running, .untracked = !switches};
    task->lacks_schedstat = true;
    return true;
}

/* A kernel that does not keep these figures shows zeros, as any does for a thread that has never run. */
static bool schedstat_is_blank(void)
{
    AUTO_FREE char *own = proc_read(getpid(), "schedstat", NULL);
    return own && strcmp(own, "0 0 0\n") == 0;
}

bool os_thread_read_usage(struct os_thread *task, struct thread_usage *usage)
{
    char text[96], *cursor = text;
    if (task->lacks_schedstat) return read_usage_without_schedstat(task, usage);
    if (!read_file(task, &task->usage_fd, "schedstat", text, sizeof text))
        return task->usage_fd < 0 && read_usage_without_schedstat(task, usage);
    *usage = (struct thread_usage){.cpu = strtoll(cursor, &cursor, 10)};
    usage->delay = strtoll(cursor, &cursor, 10);
    usage->slices = strtoull(cursor, NULL, 10);
    return usage->slices || !schedstat_is_blank() || read_usage_without_schedstat(task, usage);
}

bool os_thread_read_switches(struct os_thread *task, struct thread_switches *switches)
{
    char text[4096], *fraction = NULL;
    bool is_running;
    *switches = (struct thread_switches){0};
    if (task->lacks_sched || !read_file(task, &task->switches_fd, "sched", text, sizeof text))
        return task->switches_fd < 0 && (task->lacks_sched = read_status(task, &switches->count, &is_running));
    const char *figures = strstr(text, "\n--------------------"); /* longer than the thread's name, which comes first */
    if (!figures) return false;
    switches->count = number_after(figures, "\nnr_switches", NULL);
    uint64_t milliseconds = number_after(figures, "\nse.exec_start", &fraction);
    if (fraction && *fraction == '.')
        switches->ran_at = (int64_t)milliseconds * MILLISECOND + strtoll(fraction + 1, NULL, 10);
    return true;
}

enum os_thread_state os_thread_read_state(struct os_thread *task, int *processor)
{
    enum {
        STATE_FIELD = 3,
        FLAGS_FIELD = 9,
        PROCESSOR_FIELD = 39,
        PF_IO_WORKER = 0x10,
        PF_USER_WORKER = 0x4000
    };
    char text[1024];
    if (!read_file(task, &task->state_fd, "stat", text, sizeof text)) return OS_THREAD_DEAD;
    const char *last_cpu = proc_stat_field(text, PROCESSOR_FIELD);
    if (!last_cpu) return OS_THREAD_DEAD;
    *processor = (int)strtol(last_cpu, NULL, 10);
    task->is_kernel_worker = task->tid != task->pid &&
                             strtoul(proc_stat_field(text, FLAGS_FIELD), NULL, 10) & (PF_IO_WORKER | PF_USER_WORKER);
    switch (*proc_stat_field(text, STATE_FIELD)) {
    case 'R': return OS_THREAD_RUNNING;
    case 'T':
    case 't': return OS_THREAD_STOPPED;
    case 'Z':
    case 'X': return OS_THREAD_DEAD;
    default: return OS_THREAD_BLOCKED;
    }
}

/* The file holds "running", "-1 SP PC", or a system call's number, its six arguments, SP and PC. */
bool os_thread_read_block(const struct os_thread *task, struct thread_block *block)
{
    char text[256], *cursor = text;
    AUTO_CLOSE int fd = -1;
    if (!read_file(task, &fd, "syscall", text, sizeof text) || text[0] == 'r') return false;
    *block = (struct thread_block){.syscall = strtol(cursor, &cursor, 10)};
    for (size_t i = 0; block->syscall >= 0 && i < ARRAY_LENGTH(block->arguments); i++)
        block->arguments[i] = strtoull(cursor, &cursor, 16);
    block->sp = strtoull(cursor, &cursor, 16);
    block->pc = strtoull(cursor, &cursor, 16);
    return block->sp != 0;
}

bool os_thread_hides_block(const struct os_thread *task)
{
    char path[48];
    snprintf(path, sizeof path, "task/%d/syscall", task->tid);
    AUTO_CLOSE int fd = proc_open(task->pid, path, O_RDONLY);
    int cause = fd < 0 ? errno : 0;
    bool hides = cause == EACCES || cause == EPERM || (cause == ENOENT && !proc_has_ended(task->tid));
    errno = cause;
    return hides;
}
