#include "inject/entry.h"

#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "platform/clock.h"
#include "platform/linux/proc.h"
#include "platform/linux/spawn.h"
#include "platform/self.h"
#include "util/alloc.h"

#define LOAD_PATIENCE (5 * SECOND)

enum {
    STEP_US = 500
};

struct report {
    uint64_t entrance;
    struct error error;
};

static _Noreturn void run_helper(const struct entry_request *request, int memory, int channel)
{
    self_detach("agent-entry");
    struct report report = {0};
    report.entrance = injection_run(request, memory, channel, &report.error);
    send(channel, &report, sizeof report, MSG_NOSIGNAL);
    _exit(0);
}

/* In a process that neither Ctrl-Z nor pyprof's death can catch with a thread in its hands. */
static uint64_t inject(const struct entry_request *request, int memory, struct error *error)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t helper;
    AUTO_CLOSE int channel = -1;
    bool spawned = spawn_with_channel(&helper, &channel, error);
    if (spawned && helper == 0) run_helper(request, memory, channel);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (!spawned) return 0;
    struct report report;
    bool reported = recv(channel, &report, sizeof report, MSG_WAITALL) == sizeof report;
    waitpid(helper, NULL, 0);
    if (!reported) return error_set(error, "the process that was entering it died; the target is unharmed");
    *error = report.error;
    return report.entrance;
}

/* Whatever else the number stands for by now, opening it for writing could be a harm. */
static int open_region(pid_t pid, int fd)
{
    AUTO_FREE char *name = alloc_printf("fd/%d", fd);
    AUTO_CLOSE int handle = proc_open(pid, name, O_PATH);
    struct stat file;
    if (handle < 0 || fstat(handle, &file) != 0 || !S_ISREG(file.st_mode) || file.st_nlink) return -1;
    AUTO_FREE char *again = alloc_printf("fd/%d", handle);
    return proc_open(getpid(), again, O_RDWR);
}

static bool await_offer(struct entry *entry, pid_t pid, struct error *error)
{
    enum agent_stage stage;
    for (int64_t deadline = clock_now() + LOAD_PATIENCE;
         (stage = entry_stage(entry->memory, entry->entrance)) == STAGE_LOADING; usleep(STEP_US))
        if (clock_now() > deadline)
            return error_set(error, "it is stopped, or busy loading a library, so the agent will not start; try again");
    struct agent_entrance entrance;
    if (pread(entry->memory, &entrance, sizeof entrance, (off_t)entry->entrance) != sizeof entrance)
        return error_set(error, "it has ended");
    if (stage != STAGE_OFFERED) return error_set(error, "%.*s", AGENT_MESSAGE_SIZE, entrance.message);
    entry->region_fd = open_region(pid, entrance.region_fd);
    return entry->region_fd >= 0 || error_set(error, "cannot open the memory for its results; try again");
}

bool entry_begin(struct entry *entry, const struct entry_request *request, struct error *error)
{
    *entry = (struct entry){.region_fd = -1, .memory = proc_open(request->pid, "mem", O_RDWR)};
    if (entry->memory < 0) return error_set(error, "cannot open its memory: %m");
    entry->entrance = inject(request, entry->memory, error);
    if (entry->entrance && await_offer(entry, request->pid, error)) return true;
    entry_end(entry);
    return false;
}

void entry_end(struct entry *entry)
{
    cleanup_close(&entry->region_fd);
    cleanup_close(&entry->memory);
}

void entry_confirm(const struct entry *entry)
{
    const uint32_t taken = STAGE_TAKEN;
    off_t place = (off_t)(entry->entrance + offsetof(struct agent_entrance, stage));
    (void)!pwrite(entry->memory, &taken, sizeof taken, place); /* fails if it has ended */
}
