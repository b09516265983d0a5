#include "os/access.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/proc.h"
#include "os/remote.h"
#include "util/alloc.h"

static long yama_scope(void)
{
    char text[16];
    AUTO_CLOSE int fd = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
    return proc_reread(fd, text, sizeof text) ? strtol(text, NULL, 10) : 0;
}

static bool explain_denial(pid_t pid, struct error *error)
{
    enum {
        YAMA_NO_ATTACH = 3
    };
    long scope = yama_scope(), owner = geteuid();
    proc_status_number(pid, "Uid", &owner);
    if (scope == YAMA_NO_ATTACH)
        return error_set(error, "kernel.yama.ptrace_scope is 3, which forbids reading any process until a reboot");
    if (geteuid() == 0)
        return error_set(error,
                         "no permission to read process %d, even as root; in a container, add the "
                         "capability SYS_PTRACE (docker run --cap-add SYS_PTRACE)",
                         pid);
    if (owner != geteuid())
        return error_set(error, "process %d belongs to another user (uid %ld); run pyprof with sudo", pid, owner);
    if (scope)
        return error_set(error,
                         "kernel.yama.ptrace_scope is %ld, which forbids attaching to process %d; run pyprof "
                         "with sudo%s",
                         scope, pid, scope == 1 ? ", or let it launch the program" : "");
    return error_set(error,
                     "no permission to read process %d, which may be set-uid or not dumpable; run pyprof "
                     "with sudo",
                     pid);
}

bool access_check(pid_t *pid, struct error *error)
{
    long process;
    if (!proc_status_number(*pid, "Tgid", &process))
        return error_set(error, "there is no process %d; `pgrep -a python` lists candidates", *pid);
    *pid = (pid_t)process;
    /* Permission is checked before the address. */
    char byte;
    return remote_read(*pid, 0, &byte, 1) || errno != EPERM || explain_denial(*pid, error);
}

bool access_check_untraced(pid_t pid, struct error *error)
{
    /* Another sampler holds it only for moments. */
    enum {
        LOOKS = 20,
        PAUSE_US = 5000
    };
    long tracer = 0;
    for (int look = 0; look < LOOKS; look++) {
        if (!proc_status_number(pid, "TracerPid", &tracer) || !tracer) return true;
        usleep(PAUSE_US);
    }
    return error_set(error, "process %d is being traced by process %ld; detach that debugger, or use --engine read",
                     pid, tracer);
}
