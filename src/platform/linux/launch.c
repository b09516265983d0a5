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
    STATUS_NOT_FOUND = 127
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

static bool redirect(FILE *output)
{
    if (!output) return true;
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 && dup2(fileno(output), STDOUT_FILENO) >= 0 &&
           dup2(fileno(output), STDERR_FILENO) >= 0;
}

static int status_for(int cause)
{
    return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
}

static _Noreturn void run_child(int channel, const struct launch_options *options)
{
    char go;
    if (read(channel, &go, 1) != 1) _exit(STATUS_NOT_EXECUTABLE);
    sigset_t blocked = {0};
    memcpy(&blocked, &options->inherited.blocked, sizeof options->inherited.blocked);
    if (options->inherited.ignores_children) signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    for (char *const *variable = options->variables; variable && *variable; variable++) putenv(*variable);
    if (redirect(options->output) && undo_sudo()) execvp(options->argv[0], options->argv);
    int cause = errno;
    send(channel, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(status_for(cause));
}

/* A Ctrl-C that came just before the fork has reached the rest of the process group, and missed the command. */
static void pass_on_earlier_interrupts(pid_t command)
{
    static const int interrupts[] = {SIGINT, SIGTERM, SIGQUIT, SIGHUP};
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < ARRAY_LENGTH(interrupts); i++)
        if (sigismember(&pending, interrupts[i])) kill(command, interrupts[i]);
}

bool launch_prepare(struct launch *launch, const struct launch_options *options, struct error *error)
{
    int channel;
    if (!spawn_with_channel(&launch->pid, &channel, error)) return false;
    if (launch->pid == 0) run_child(channel, options);
    pass_on_earlier_interrupts(launch->pid);
    launch->channel = (struct event_source){.kind = EVENT_INPUT, .handle = channel};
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
    const char *advice = cause == EACCES ? "; to run a script, put its interpreter first: python script.py" : "";
    if (cause == ENOENT)
        error_set(error, "%s: command not found; check its name and PATH", name);
    else
        error_set(error, "cannot run %s: %s%s", name, strerror(cause), advice);
    return status_for(cause);
}

bool launch_release(struct launch *launch, const char *name, struct error *error)
{
    AUTO_CLOSE int channel = (int)EXCHANGE(launch->channel, (struct event_source){0}).handle;
    int cause;
    send(channel, "", 1, MSG_NOSIGNAL);
    if (read(channel, &cause, sizeof cause) != sizeof cause) return true; /* closed by the exec */
    launch_explain(name, cause, error);
    return false;
}

int launch_status(const struct launch *launch)
{
    siginfo_t event = {0};
    if (!launch->pid || waitid(P_PID, (id_t)launch->pid, &event, WEXITED | WNOHANG | WNOWAIT) != 0) return -1;
    if (event.si_code == CLD_KILLED || event.si_code == CLD_DUMPED) return LAUNCH_STATUS_SIGNALLED + event.si_status;
    return event.si_code == CLD_EXITED ? event.si_status : -1;
}

void launch_terminate(pid_t command, bool by_force)
{
    kill(command, by_force ? SIGKILL : SIGTERM);
}

void launch_deinit(struct launch *launch)
{
    bool held = launch->channel.kind != EVENT_NEVER;
    events_close(&launch->channel);
    if (held || launch_status(launch) >= 0) waitpid(launch->pid, NULL, 0);
}
