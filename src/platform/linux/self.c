#include "platform/self.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/clock.h"
#include "platform/linux/proc.h"
#include "util/alloc.h"
#include "util/text.h"

const char *self_program_name(void)
{
    return program_invocation_name;
}

char *self_host_name(void)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    return alloc_string(name);
}

void self_survive_closed_pipes(void)
{
    signal(SIGPIPE, SIG_IGN);
}

void self_occupy_standard_streams(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO) continue;
    cleanup_close(&fd);
}

void self_detach(const char *name)
{
    prctl(PR_SET_PDEATHSIG, SIGCONT); /* nobody else would continue it, since it leaves the job */
    setsid();
    prctl(PR_SET_NAME, name);
}

/* From Linux 6.12, a short time slice lets a waking task go first. It gives no more CPU time. */
static void ask_for_short_slices(void)
{
    /* struct sched_attr: the C library's header and the kernel's cannot be included together. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {.size = sizeof attributes, .nice = getpriority(PRIO_PROCESS, 0), .runtime = 300 * MICROSECOND};
    if (sched_getscheduler(0) == SCHED_OTHER) syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void self_prepare_to_sample(void)
{
    /* With slack, our timer would fire together with the target's, and catch its threads as they wake. */
    prctl(PR_SET_TIMERSLACK, 1);
    ask_for_short_slices();
    self_raise_descriptor_limit();
}

void self_raise_descriptor_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

bool self_adopt_orphans(bool adopts)
{
    return prctl(PR_SET_CHILD_SUBREAPER, adopts) == 0;
}

void self_reap_children(pid_t spared)
{
    siginfo_t event = {0};
    if (waitid(P_ALL, 0, &event, WEXITED | WNOHANG | WNOWAIT) != 0 || !event.si_pid) return;
    pid_list children = {0};
    process_list_children(getpid(), &children);
    /* Waiting for a live child could consume its ptrace stop. */
    VEC_EACH (child, &children)
        if (*child != spared && proc_has_ended(*child)) waitid(P_PID, (id_t)*child, &event, WEXITED | WNOHANG);
    VEC_FREE(&children);
}

int64_t self_reaped_cpu(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * MICROSECOND;
}

void self_close_files(void)
{
    pid_list descriptors = {0};
    proc_descriptors(getpid(), &descriptors);
    VEC_EACH (fd, &descriptors) close(*fd);
    VEC_FREE(&descriptors);
    (void)!chdir("/");
}

char *self_companion(const char *name)
{
    static const char *const folders[] = {"", COMPANION_FOLDER};
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    for (size_t i = 0; self && i < ARRAY_LENGTH(folders); i++) {
        AUTO_FREE char *path = alloc_printf("%.*s%s%s", (int)(text_base_name(self) - self), self, folders[i], name);
        char *found = realpath(path, NULL);
        if (found) return found;
    }
    return NULL;
}
