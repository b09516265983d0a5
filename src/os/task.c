#include "os/task.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "os/proc.h"
#include "util/alloc.h"

void task_init(struct task *task, pid_t pid, pid_t tid)
{
    *task = (struct task){.pid = pid, .tid = tid, .usage_fd = -1, .state_fd = -1};
}

void task_deinit(struct task *task)
{
    cleanup_close(&task->usage_fd);
    cleanup_close(&task->state_fd);
}

/* Half of the descriptors are left for other files. */
static bool may_keep(int fd)
{
    struct rlimit files;
    return getrlimit(RLIMIT_NOFILE, &files) == 0 && (rlim_t)fd < files.rlim_cur / 2;
}

static bool read_file(const struct task *task, int *kept, const char *name, char *buffer, size_t size)
{
    if (*kept >= 0) return proc_reread(*kept, buffer, size);
    char path[48];
    snprintf(path, sizeof path, "task/%d/%s", task->tid, name);
    AUTO_CLOSE int fd = proc_open(task->pid, path, O_RDONLY);
    if (!proc_reread(fd, buffer, size)) return false;
    if (may_keep(fd)) *kept = TAKE_FD(fd);
    return true;
}

bool task_read_usage(struct task *task, struct task_usage *usage)
{
    char text[96], *cursor = text;
    if (!read_file(task, &task->usage_fd, "schedstat", text, sizeof text)) return false;
    usage->cpu = strtoll(cursor, &cursor, 10);
    (void)strtoll(cursor, &cursor, 10); /* time spent waiting for a CPU */
    usage->slices = strtoull(cursor, NULL, 10);
    return true;
}

enum task_state task_read_state(struct task *task, int *processor)
{
    enum {
        STATE_FIELD = 3,
        FLAGS_FIELD = 9,
        PROCESSOR_FIELD = 39,
        PF_IO_WORKER = 0x10,
        PF_USER_WORKER = 0x4000
    };
    char text[1024];
    if (!read_file(task, &task->state_fd, "stat", text, sizeof text)) return TASK_DEAD;
    const char *last_cpu = proc_stat_field(text, PROCESSOR_FIELD);
    if (!last_cpu) return TASK_DEAD;
    *processor = (int)strtol(last_cpu, NULL, 10);
    task->is_kernel_worker = task->tid != task->pid &&
                             strtoul(proc_stat_field(text, FLAGS_FIELD), NULL, 10) & (PF_IO_WORKER | PF_USER_WORKER);
    switch (*proc_stat_field(text, STATE_FIELD)) {
    case 'R': return TASK_RUNNING;
    case 'T':
    case 't': return TASK_STOPPED;
    case 'Z':
    case 'X': return TASK_DEAD;
    default: return TASK_BLOCKED;
    }
}

/* The file holds "running", "-1 SP PC", or a system call's number, its six arguments, SP and PC. */
bool task_read_block(const struct task *task, struct task_block *block)
{
    char text[256], *cursor = text;
    AUTO_CLOSE int fd = -1;
    if (!read_file(task, &fd, "syscall", text, sizeof text) || text[0] == 'r') return false;
    *block = (struct task_block){.syscall = strtol(cursor, &cursor, 10)};
    for (size_t i = 0; block->syscall >= 0 && i < ARRAY_LENGTH(block->arguments); i++)
        block->arguments[i] = strtoull(cursor, &cursor, 16);
    block->sp = strtoull(cursor, &cursor, 16);
    block->pc = strtoull(cursor, &cursor, 16);
    return block->sp != 0;
}
