#include "platform/access.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "platform/linux/proc.h"
#include "platform/maps.h"
#include "platform/remote_memory.h"
#include "platform/self.h"
#include "util/alloc.h"
#include "util/text.h"

#define CANDIDATES "`pgrep -a python` lists candidates"

enum {
    YAMA_DESCENDANTS_ONLY = 1,
    YAMA_NO_ATTACH = 3
};

static bool check_proc(struct error *error)
{
    char self[16] = "";
    if (readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid()) return true;
    if (access("/proc/version", F_OK) != 0)
        return error_set(error, "/proc is not mounted; run `mount -t proc proc /proc`");
    return error_set(error, "/proc belongs to another PID namespace than pyprof's; mount its own, as "
                            "`unshare --mount-proc` and `nsenter --mount` do");
}

static bool is_privileged(void)
{
    return proc_has_capability(CAP_SYS_PTRACE);
}

static const char *how_to_gain_privilege(void)
{
    return geteuid() ? "run pyprof with sudo"
                     : "even root needs the capability SYS_PTRACE (docker run --cap-add SYS_PTRACE, or "
                       "securityContext.capabilities.add in Kubernetes)";
}

bool access_check_privilege(struct error *error)
{
    return is_privileged() ||
           error_set(error, "can attach only to this user's processes; for others, %s", how_to_gain_privilege());
}

bool access_check_yama(struct error *error)
{
    long scope = proc_read_setting("/proc/sys/kernel/yama/ptrace_scope");
    if (scope == YAMA_NO_ATTACH)
        return error_set(error, "kernel.yama.ptrace_scope is 3, which forbids reading any process; lower it in "
                                "/etc/sysctl.d, and reboot");
    if (!scope || is_privileged()) return true;
    return error_set(error, "kernel.yama.ptrace_scope is %ld, which forbids attaching to a process; %s%s", scope,
                     scope == YAMA_DESCENDANTS_ONLY ? "let pyprof launch the program, or else " : "",
                     how_to_gain_privilege());
}

static bool is_denied(pid_t pid)
{
    /* The kernel checks permission before the address. */
    char byte;
    return !remote_read(pid, 0, &byte, 1) && errno == EPERM;
}

/* Unlike process_vm_readv, the memory file is also guarded by its owner and mode. */
static bool lacks_only_memory_file(pid_t pid)
{
    AUTO_FREE char *path = alloc_printf("/proc/%d/mem", pid);
    return remote_call_is_refused() && (pid == getpid() || is_privileged()) &&
           faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) != 0;
}

static bool explain_denial(pid_t pid, struct error *error)
{
    if (lacks_only_memory_file(pid))
        return error_set(error,
                         "process_vm_readv is refused here, and /proc/%d/mem belongs to another user; allow that "
                         "call in the seccomp profile, or give pyprof the capability DAC_READ_SEARCH too",
                         pid);
    long owner = getuid();
    proc_status_number(pid, "Uid", &owner);
    if (owner != getuid() && !is_privileged())
        return error_set(error, "process %d belongs to another user (uid %ld); %s", pid, owner,
                         how_to_gain_privilege());
    if (!access_check_yama(error)) return false;
    if (is_privileged())
        return error_set(error,
                         "no permission to read process %d, even with the capability SYS_PTRACE; run pyprof "
                         "outside the user namespace, or the AppArmor or SELinux policy, that confines it",
                         pid);
    return error_set(error,
                     "no permission to read process %d, which has changed its ids, has more capabilities than "
                     "pyprof or is not dumpable; %s",
                     pid, how_to_gain_privilege());
}

static bool explain_absence(pid_t pid, struct error *error)
{
    if (kill(pid, 0) != 0 && errno == ESRCH) return error_set(error, "there is no process %d; " CANDIDATES, pid);
    return error_set(error, "process %d is hidden from this user, because /proc is mounted with hidepid; %s", pid,
                     how_to_gain_privilege());
}

static bool check_has_memory(pid_t pid, struct error *error)
{
    struct process_info info;
    if (!process_read_info(pid, &info)) return explain_absence(pid, error);
    if (info.is_kernel_thread)
        return error_set(error, "process %d is a kernel thread, which runs no program; " CANDIDATES, pid);
    return !info.is_zombie ||
           error_set(error, "process %d has ended, and is a zombie until its parent (%d) waits for it; " CANDIDATES,
                     pid, info.parent);
}

bool access_check(pid_t *pid, struct error *error)
{
    if (!check_proc(error)) return false;
    long process;
    if (!proc_status_number(*pid, "Tgid", &process)) return explain_absence(*pid, error);
    *pid = (pid_t)process;
    return check_has_memory(*pid, error) && (!is_denied(*pid) || explain_denial(*pid, error));
}

bool access_check_child(pid_t child, struct error *error)
{
    /* File capabilities make pyprof not dumpable, and its child too until the exec. */
    pid_t examined = prctl(PR_GET_DUMPABLE) == 1 ? child : getpid();
    return access_check(&examined, error);
}

static bool is_32_bit(pid_t pid)
{
    unsigned char identity[EI_NIDENT];
    AUTO_CLOSE int fd = proc_open(pid, "exe", O_RDONLY);
    return fd >= 0 && read(fd, identity, sizeof identity) == sizeof identity && identity[EI_CLASS] == ELFCLASS32;
}

static bool is_pypy(pid_t pid)
{
    CLEANUP(maps_deinit) struct maps maps = {0};
    maps_read(&maps, pid);
    VEC_EACH (mapping, &maps.mappings)
        if (mapping->executable && text_starts_with(text_base_name(mapping->path), "libpypy")) return true;
    return false;
}

/* Checks that an interpreter in this process would have been found. */
static bool check_searchable(pid_t pid, struct error *error)
{
    if (is_denied(pid)) return explain_denial(pid, error);
    if (is_pypy(pid))
        return error_set(error, "process %d runs PyPy, and pyprof reads only CPython; use PyPy's vmprof", pid);
    return !is_32_bit(pid) ||
           error_set(error, "process %d is a 32-bit program, and pyprof reads only 64-bit CPython; use a 64-bit build",
                     pid);
}

/* Keeps the first reason in `context`, which is an error. */
static bool find_unsearchable(void *context, pid_t pid)
{
    struct error *error = context;
    return !*error->message && check_searchable(pid, error);
}

bool access_explain_no_python(pid_t pid, struct error *error)
{
    *error->message = '\0';
    process_walk(pid, find_unsearchable, error);
    AUTO_FREE char *command = process_command(pid);
    return !*error->message &&
           error_set(error, "neither process %d (%.200s) nor its children run CPython; " CANDIDATES, pid, command);
}

bool access_check_untraced(pid_t pid, struct error *error)
{
    /* Another pyprof traces the process only for moments, so check several times. */
    enum {
        CHECKS = 20,
        PAUSE_US = 5000
    };
    long tracer = 0;
    for (int check = 0; check < CHECKS; check++) {
        if (!proc_status_number(pid, "TracerPid", &tracer) || !tracer) return true;
        usleep(PAUSE_US);
    }
    /* Another pyprof stays attached while a thread finishes a transfer. That thread's stack can be read meanwhile. */
    AUTO_FREE char *name = proc_read((pid_t)tracer, "comm", NULL);
    if (name && strcmp(name, SAMPLER_PROCESS_NAME "\n") == 0) return true;
    return error_set(error, "process %d is being traced by process %ld; detach that debugger, or use --engine read",
                     pid, tracer);
}
