#include "inject/handshake.h"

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

#define LOAD_TIMEOUT (5 * SECOND)

enum {
    STEP_US = 500
};

struct report {
    uint64_t address;
    struct error error;
};

static _Noreturn void run_helper(const struct injection_request *request, int memory, int channel)
{
    self_detach("agent-entry");
    struct report report = {0};
    report.address = injection_run(request, memory, channel, &report.error);
    send(channel, &report, sizeof report, MSG_NOSIGNAL);
    _exit(0);
}

/* Injects from a helper process, so that neither Ctrl-Z nor pyprof's death can leave a target's thread stopped. */
static uint64_t inject(const struct injection_request *request, int memory, struct error *error)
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
    if (!reported)
        return error_set(error, "the helper process that was loading the agent died; the target is unharmed");
    *error = report.error;
    return report.address;
}

/* Checks the file first: the descriptor may have been reused, and opening another file for writing could do harm. */
static int open_region(pid_t pid, int fd)
{
    AUTO_FREE char *name = alloc_printf("fd/%d", fd);
    AUTO_CLOSE int handle = proc_open(pid, name, O_PATH);
    struct stat file;
    if (handle < 0 || fstat(handle, &file) != 0 || !S_ISREG(file.st_mode) || file.st_nlink) return -1;
    AUTO_FREE char *again = alloc_printf("fd/%d", handle);
    return proc_open(getpid(), again, O_RDWR);
}

static bool await_region(struct handshake *handshake, pid_t pid, struct error *error)
{
    enum agent_stage stage;
    for (int64_t deadline = clock_now() + LOAD_TIMEOUT;
         (stage = injection_read_stage(handshake->memory, handshake->address)) == STAGE_LOADING; usleep(STEP_US))
        if (clock_now() > deadline)
            return error_set(error, "it is stopped, or busy loading a library, so the agent will not start; try again");
    struct agent_handshake remote;
    if (pread(handshake->memory, &remote, sizeof remote, (off_t)handshake->address) != sizeof remote)
        return error_set(error, "it has ended");
    if (stage != STAGE_REGION_READY) return error_set(error, "%.*s", AGENT_MESSAGE_SIZE, remote.message);
    handshake->region_fd = open_region(pid, remote.region_fd);
    return handshake->region_fd >= 0 || error_set(error, "cannot open the memory for its results; try again");
}

bool handshake_begin(struct handshake *handshake, const struct injection_request *request, struct error *error)
{
    *handshake = (struct handshake){.region_fd = -1, .memory = proc_open(request->pid, "mem", O_RDWR)};
    if (handshake->memory < 0) return error_set(error, "cannot open its memory: %m");
    handshake->address = inject(request, handshake->memory, error);
    if (handshake->address && await_region(handshake, request->pid, error)) return true;
    handshake_end(handshake);
    return false;
}

void handshake_end(struct handshake *handshake)
{
    cleanup_close(&handshake->region_fd);
    cleanup_close(&handshake->memory);
}

void handshake_confirm(const struct handshake *handshake)
{
    const uint32_t confirmed = STAGE_CONFIRMED;
    off_t place = (off_t)(handshake->address + offsetof(struct agent_handshake, stage));
    (void)!pwrite(handshake->memory, &confirmed, sizeof confirmed, place); /* fails if it has ended */
}
