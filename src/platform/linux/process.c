#include "platform/process.h"

#include <envz.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "platform/clock.h"
#include "platform/linux/proc.h"
#include "util/alloc.h"
#include "util/command_line.h"
#include "util/map.h"

/* The fields of /proc/PID/statm, which count pages. */
enum statm_field {
    STATM_TOTAL = 0,
    STATM_RESIDENT_FILES = 2,
    STATM_DATA = 5,
    STATM_FIELDS
};

process_id process_own_id(void)
{
    return getpid();
}

process_id process_own_parent(void)
{
    return getppid();
}

bool process_read_info(pid_t pid, struct process_info *info)
{
    enum {
        STATE_FIELD = 3,
        PARENT_FIELD = 4,
        FLAGS_FIELD = 9,
        CHILDREN_TIME_FIELD = 16,
        THREADS_FIELD = 20,
        START_STACK_FIELD = 28,
        PF_FORKNOEXEC = 0x40,
        PF_KTHREAD = 0x200000
    };
    char name[32], text[1024];
    snprintf(name, sizeof name, "task/%d/stat", pid); /* the process's own file sums over all threads */
    AUTO_CLOSE int fd = proc_open(pid, name, O_RDONLY);
    if (!proc_reread(fd, text, sizeof text) || !proc_stat_field(text, START_STACK_FIELD)) return false;
    *info = (struct process_info){
        .parent = (pid_t)strtol(proc_stat_field(text, PARENT_FIELD), NULL, 10),
        /* A main thread that has exited before the others shows as a zombie too. */
        .is_zombie =
            *proc_stat_field(text, STATE_FIELD) == 'Z' && strtol(proc_stat_field(text, THREADS_FIELD), NULL, 10) <= 1,
        .is_kernel_thread = strtoul(proc_stat_field(text, FLAGS_FIELD), NULL, 10) & PF_KTHREAD,
        .is_fork = strtoul(proc_stat_field(text, FLAGS_FIELD), NULL, 10) & PF_FORKNOEXEC,
        .stack_start = strtoull(proc_stat_field(text, START_STACK_FIELD), NULL, 10),
        .reaped_cpu = proc_stat_cpu(text, CHILDREN_TIME_FIELD),
    };
    return true;
}

process_id process_parent(pid_t pid)
{
    struct process_info info;
    return process_read_info(pid, &info) ? info.parent : 0;
}

process_id process_session(pid_t pid)
{
    return getsid(pid);
}

uint64_t process_stack_start(pid_t pid)
{
    struct process_info info;
    return process_read_info(pid, &info) ? info.stack_start : 0;
}

static bool read_statm(int fd, uint64_t pages[STATM_FIELDS])
{
    char text[160], *cursor = text;
    if (!proc_reread(fd, text, sizeof text)) return false;
    for (int field = 0; field < STATM_FIELDS; field++) pages[field] = strtoull(cursor, &cursor, 10);
    return true;
}

static uint64_t resident_file_pages(pid_t pid)
{
    uint64_t pages[STATM_FIELDS];
    AUTO_CLOSE int fd = proc_open(pid, "statm", O_RDONLY);
    return read_statm(fd, pages) ? pages[STATM_RESIDENT_FILES] : 0;
}

/* A fork starts with hardly any of these pages. kcmp() would be certain, but is often refused. */
bool process_shares_memory(pid_t pid, pid_t other)
{
    uint64_t pages = resident_file_pages(pid);
    return pages && pages == resident_file_pages(other);
}

/* The last field of /proc/loadavg is the id that was given out last. */
long process_counter_read(struct process_counter *counter)
{
    char text[128];
    struct statfs system;
    if (!counter->is_open) counter->handle = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    counter->is_open = counter->handle >= 0;
    /* In some containers the file is a copy that is seconds old. */
    if (fstatfs(counter->handle, &system) != 0 || system.f_type != PROC_SUPER_MAGIC ||
        !proc_reread(counter->handle, text, sizeof text))
        return 0;
    const char *last = strrchr(text, ' ');
    return last ? strtol(last, NULL, 10) : 0;
}

void process_counter_deinit(struct process_counter *counter)
{
    if (counter->is_open) cleanup_close(&counter->handle);
}

bool process_can_list_thread_children(void)
{
    char name[48];
    snprintf(name, sizeof name, "task/%d/children", getpid());
    AUTO_CLOSE int fd = proc_open(getpid(), name, O_RDONLY);
    return fd >= 0;
}

char *process_command_line(pid_t pid)
{
    size_t size;
    AUTO_FREE char *bytes = proc_read(pid, "cmdline", &size);
    return bytes ? command_line_pack_bytes(bytes, size) : alloc_string("");
}

char *process_command(pid_t pid)
{
    AUTO_FREE char *packed = process_command_line(pid);
    return command_line_text(packed, false);
}

char *process_executable(pid_t pid)
{
    return proc_link(pid, "exe");
}

char *process_variable(pid_t pid, const char *name)
{
    size_t size = 0;
    AUTO_FREE char *environment = proc_read(pid, "environ", &size);
    const char *value = environment && size ? envz_get(environment, size, name) : getenv(name);
    return value ? alloc_string(value) : NULL;
}

bool process_list_all(pid_list *list)
{
    return proc_list_numbers("/proc", list);
}

bool process_list_threads(pid_t pid, pid_list *list)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return proc_list_numbers(path, list);
}

void process_list_thread_children(pid_t pid, pid_t tid, pid_list *list)
{
    char name[48];
    snprintf(name, sizeof name, "task/%d/children", tid);
    AUTO_FREE char *text = proc_read(pid, name, NULL);
    if (!text) return;
    char *cursor = text;
    for (long child; (child = strtol(cursor, &cursor, 10)) > 0;) VEC_PUSH(list, (pid_t)child);
}

void process_list_children(pid_t pid, pid_list *list)
{
    pid_list ids = {0};
    if (process_can_list_thread_children()) {
        process_list_threads(pid, &ids);
        VEC_EACH (thread, &ids) process_list_thread_children(pid, *thread, list);
    } else {
        process_list_all(&ids);
        VEC_EACH (process, &ids)
            if (process_parent(*process) == pid) VEC_PUSH(list, *process);
    }
    VEC_FREE(&ids);
}

bool os_process_init(struct os_process *process, pid_t pid)
{
    *process = (struct os_process){
        .pid = pid, .threads = -1, .sizes = proc_open(pid, "statm", O_RDONLY), .title = -1, .memory = -1};
    if (clock_getcpuclockid(pid, &process->clock) == 0) process->threads = proc_open(pid, "task", O_PATH | O_DIRECTORY);
    long inner = pid;
    process->has_inner_ids = process->threads >= 0 && proc_status_number(pid, "NSpid", &inner) && inner != pid;
    return process->threads >= 0;
}

void os_process_deinit(struct os_process *process)
{
    cleanup_close(&process->threads);
    cleanup_close(&process->sizes);
    cleanup_close(&process->title);
    cleanup_close(&process->memory);
}

/* The link count of /proc/PID/task is the number of threads plus 2, and falls to 2 or less when the process is gone. */
size_t os_process_count_threads(const struct os_process *process)
{
    struct stat folder;
    return fstat(process->threads, &folder) == 0 && folder.st_nlink > 2 ? folder.st_nlink - 2 : 0;
}

bool os_process_read_cpu(const struct os_process *process, int64_t *cpu)
{
    return clock_read(process->clock, cpu);
}

thread_id os_process_inner_id(const struct os_process *process, thread_id tid)
{
    long inner = tid;
    if (process->has_inner_ids) proc_status_number(tid, "NSpid", &inner);
    return (thread_id)inner;
}

uint64_t os_process_code_fingerprint(const struct os_process *process)
{
    uint64_t pages[STATM_FIELDS];
    return read_statm(process->sizes, pages) ? pages[STATM_TOTAL] - pages[STATM_DATA] : 0;
}

uint64_t os_process_title_fingerprint(struct os_process *process)
{
    if (process->title < 0) process->title = proc_open(process->pid, "cmdline", O_RDONLY);
    char start[512];
    ssize_t size = pread(process->title, start, sizeof start, 0);
    return size > 0 ? map_hash(start, (size_t)size, 0) : 0;
}

void os_process_watch_for_exec(struct os_process *process)
{
    cleanup_close(&process->memory);
    process->memory = proc_open(process->pid, "mem", O_RDONLY);
}

/* After an exec, the old program's memory file reads as empty. Before it, a read at address 0 fails. */
bool os_process_may_have_execed(const struct os_process *process)
{
    char byte;
    return process->memory < 0 || pread(process->memory, &byte, 1, 0) == 0;
}
