#include "platform/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/linux/spawn.h"
#include "util/alloc.h"

enum {
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128
};

static bool undo_sudo(void)
{
    const char *uid_text = getenv("SUDO_UID"), *gid_text = getenv("SUDO_GID");
    if (geteuid() != 0 || !uid_text) return true;
    uid_t uid = (uid_t)strtoul(uid_text, NULL, 10);
    const struct passwd *user = getpwuid(uid);
    gid_t gid = gid_text ? (gid_t)strtoul(gid_text, NULL, 10) : user ? user->pw_gid : uid;
    return (user ? initgroups(user->pw_name, gid) : setgroups(0, NULL)) == 0 && setgid(gid) == 0 && setuid(uid) == 0;
}

static bool redirect(int output_fd)
{
    if (output_fd < 0) return true;
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 && dup2(output_fd, STDOUT_FILENO) >= 0 &&
           dup2(output_fd, STDERR_FILENO) >= 0;
}

static int status_for(int cause)
{
    return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
}

static _Noreturn void run_child(int channel, const struct launch_options *options)
{
    char go;
    if (read(channel, &go, 1) != 1) _exit(STATUS_NOT_EXECUTABLE);
    if (options->ignores_sigchld) signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &options->signal_mask, NULL);
    for (char *const *variable = options->variables; variable && *variable; variable++) putenv(*variable);
    if (redirect(options->output_fd) && undo_sudo()) execvp(options->argv[0], options->argv);
    int cause = errno;
    send(channel, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(status_for(cause));
}

bool launch_prepare(struct launch *launch, const struct launch_options *options, struct error *error)
{
    if (!spawn_with_channel(&launch->pid, &launch->channel, error)) return false;
    if (launch->pid == 0) run_child(launch->channel, options);
    return true;
}

static bool is_runnable(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) return false;
    errno = EACCES;
    return S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *launch_find_program(const char *name)
{
    if (strchr(name, '/')) return is_runnable(name) ? alloc_string(name) : NULL;
    AUTO_FREE char *folders = alloc_string(getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin");
    int cause = ENOENT;
    for (char *rest = folders, *folder; *name && (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *path = alloc_printf("%s/%s", *folder ? folder : ".", name);
        if (is_runnable(path)) return TAKE(path);
        if (errno == EACCES && access(path, F_OK) == 0) cause = EACCES;
    }
    errno = cause;
    return NULL;
}

int launch_explain(const char *name, int cause, struct error *error)
{
    const char *cure = cause == EACCES ? "; to run a script, put its interpreter first: python script.py" : "";
    if (cause == ENOENT)
        error_set(error, "%s: command not found; check its name and PATH", name);
    else
        error_set(error, "cannot run %s: %s%s", name, strerror(cause), cure);
    return status_for(cause);
}

bool launch_release(struct launch *launch, const char *name, struct error *error)
{
    AUTO_CLOSE int channel = TAKE_FD(launch->channel);
    int cause;
    send(channel, "", 1, MSG_NOSIGNAL);
    if (read(channel, &cause, sizeof cause) != sizeof cause) return true; /* closed by the exec */
    launch_explain(name, cause, error);
    return false;
}

bool launch_ended(const struct launch *launch, int *status)
{
    siginfo_t event = {0};
    if (waitid(P_PID, (id_t)launch->pid, &event, WEXITED | WNOHANG | WNOWAIT) != 0 || !event.si_pid) return false;
    if (event.si_code != CLD_EXITED && event.si_code != CLD_KILLED && event.si_code != CLD_DUMPED) return false;
    *status = event.si_status + (event.si_code == CLD_EXITED ? 0 : STATUS_SIGNAL_BASE);
    return true;
}

void launch_deinit(struct launch *launch)
{
    bool held = launch->channel >= 0;
    cleanup_close(&launch->channel);
    int status;
    if (held || launch_ended(launch, &status)) waitpid(launch->pid, NULL, 0);
}
