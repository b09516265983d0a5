#include "platform/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "platform/linux/proc.h"
#include "util/alloc.h"

void os_thread_init(struct os_thread *thread, pid_t pid, pid_t tid)
{
    *thread = (struct os_thread){.pid = pid, .tid = tid, .usage = -1, .state = -1, .switches = -1};
}

void os_thread_deinit(struct os_thread *thread)
{
    cleanup_close(&thread->usage);
    cleanup_close(&thread->state);
    cleanup_close(&thread->switches);
}

/* Half of the descriptors are left for other files. */
static bool may_keep(int fd)
{
    struct rlimit files;
    return getrlimit(RLIMIT_NOFILE, &files) == 0 && (rlim_t)fd < files.rlim_cur / 2;
}

static bool read_file(const struct os_thread *thread, int *kept, const char *name, char *buffer, size_t size)
{
    if (*kept >= 0) return proc_reread(*kept, buffer, size);
    char path[48];
    snprintf(path, sizeof path, "task/%d/%s", thread->tid, name);
    AUTO_CLOSE int fd = proc_open(thread->pid, path, O_RDONLY);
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

static bool read_status(const struct os_thread *thread, uint64_t *switches, bool *is_running)
{
    char path[48];
    snprintf(path, sizeof path, "task/%d/status", thread->tid);
    AUTO_FREE char *status = proc_read(thread->pid, path, NULL);
    if (!status) return false;
    *switches = number_after(status, "\nvoluntary_ctxt_switches", NULL) +
                number_after(status, "\nnonvoluntary_ctxt_switches", NULL);
    *is_running = strstr(status, "\nState:\tR");
    return true;
}

static bool read_usage_without_schedstat(struct os_thread *thread, struct thread_usage *usage)
{
    enum {
        USER_TIME_FIELD = 14
    };
    char text[1024];
    uint64_t switches;
    bool is_running;
    if (!read_file(thread, &thread->state, "stat", text, sizeof text) || !read_status(thread, &switches, &is_running))
        return false;
    *usage = (struct thread_usage){
        .cpu = proc_stat_cpu(text, USER_TIME_FIELD), .slices = switches + is_running, .untracked = !switches};
    thread->has_rough_usage = true;
    return true;
}

/* A kernel that does not keep these figures shows zeros, as any does for a thread that has never run. */
static bool schedstat_is_blank(void)
{
    AUTO_FREE char *own = proc_read(getpid(), "schedstat", NULL);
    return own && strcmp(own, "0 0 0\n") == 0;
}

bool os_thread_read_usage(struct os_thread *thread, struct thread_usage *usage)
{
    char text[96], *cursor = text;
    if (thread->has_rough_usage) return read_usage_without_schedstat(thread, usage);
    if (!read_file(thread, &thread->usage, "schedstat", text, sizeof text))
        return thread->usage < 0 && read_usage_without_schedstat(thread, usage);
    *usage = (struct thread_usage){.cpu = strtoll(cursor, &cursor, 10)};
    usage->delay = strtoll(cursor, &cursor, 10);
    usage->slices = strtoull(cursor, NULL, 10);
    return usage->slices || !schedstat_is_blank() || read_usage_without_schedstat(thread, usage);
}

bool os_thread_read_switches(struct os_thread *thread, struct thread_switches *switches)
{
    char text[4096], *fraction = NULL;
    bool is_running;
    *switches = (struct thread_switches){0};
    if (thread->lacks_switch_times || !read_file(thread, &thread->switches, "sched", text, sizeof text))
        return thread->switches < 0 &&
               (thread->lacks_switch_times = read_status(thread, &switches->count, &is_running));
    const char *figures = strstr(text, "\n--------------------"); /* longer than the thread's name, which comes first */
    if (!figures) return false;
    switches->count = number_after(figures, "\nnr_switches", NULL);
    uint64_t milliseconds = number_after(figures, "\nse.exec_start", &fraction);
    if (fraction && *fraction == '.')
        switches->ran_at = (int64_t)milliseconds * MILLISECOND + strtoll(fraction + 1, NULL, 10);
    return true;
}

enum os_thread_state os_thread_read_state(struct os_thread *thread, int *processor)
{
    enum {
        STATE_FIELD = 3,
        FLAGS_FIELD = 9,
        PROCESSOR_FIELD = 39,
        PF_IO_WORKER = 0x10,
        PF_USER_WORKER = 0x4000
    };
    char text[1024];
    if (!read_file(thread, &thread->state, "stat", text, sizeof text)) return OS_THREAD_DEAD;
    const char *last_cpu = proc_stat_field(text, PROCESSOR_FIELD);
    if (!last_cpu) return OS_THREAD_DEAD;
    *processor = (int)strtol(last_cpu, NULL, 10);
    thread->is_kernel_worker = thread->tid != thread->pid &&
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

/* A thread that was never named has the name of its process. */
char *os_thread_read_name(const struct os_thread *thread)
{
    size_t size;
    AUTO_FREE char *own = proc_read(thread->tid, "comm", &size);
    AUTO_FREE char *inherited = proc_read(thread->pid, "comm", NULL);
    if (!own || !inherited || strcmp(own, inherited) == 0) return NULL;
    if (size) own[size - 1] = '\0'; /* the newline */
    return TAKE(own);
}

/* The file holds "running", "-1 SP PC", or a system call's number, its six arguments, SP and PC. */
bool os_thread_read_block(struct os_thread *thread, struct thread_block *block)
{
    char text[256], *cursor = text;
    AUTO_CLOSE int fd = -1;
    if (!read_file(thread, &fd, "syscall", text, sizeof text) || text[0] == 'r') return false;
    *block = (struct thread_block){.syscall = strtol(cursor, &cursor, 10)};
    for (size_t i = 0; block->syscall >= 0 && i < ARRAY_LENGTH(block->arguments); i++)
        block->arguments[i] = strtoull(cursor, &cursor, 16);
    block->sp = strtoull(cursor, &cursor, 16);
    block->pc = strtoull(cursor, &cursor, 16);
    if (block->sp) os_thread_note_call(thread, block);
    return block->sp != 0;
}

void os_thread_note_call(struct os_thread *thread, struct thread_block *call)
{
    const struct thread_block *last = &thread->last_call;
    if (call->syscall == SYS_restart_syscall && call->sp == last->sp && call->pc == last->pc)
        call->syscall = last->syscall;
    thread->last_call = *call;
}

bool os_thread_hides_block(const struct os_thread *thread)
{
    char path[48];
    snprintf(path, sizeof path, "task/%d/syscall", thread->tid);
    AUTO_CLOSE int fd = proc_open(thread->pid, path, O_RDONLY);
    int cause = fd < 0 ? errno : 0;
    bool hides = cause == EACCES || cause == EPERM || (cause == ENOENT && !proc_has_ended(thread->tid));
    errno = cause;
    return hides;
}

int64_t os_thread_own_cpu(void)
{
    int64_t cpu = 0;
    clock_read(CLOCK_THREAD_CPUTIME_ID, &cpu);
    return cpu;
}

int os_thread_own_processor(void)
{
    return sched_getcpu();
}
