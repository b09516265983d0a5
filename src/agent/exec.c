/* Most of this runs in the child of a vfork(), so it neither allocates nor takes a lock. */
#include "agent/exec.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/agent_socket.h"
#include "agent/program.h"

#define EXPORTED __attribute__((visibility("default")))

/* The C library's definition of a function that this file interposes. */
#define NEXT(name) (next.name ? next.name : (typeof(next.name))dlsym(RTLD_NEXT, #name))

static struct {
    typeof(execve) *execve, *execvpe;
    typeof(fexecve) *fexecve;
    typeof(posix_spawn) *posix_spawn, *posix_spawnp;
    typeof(system) *system;
    typeof(popen) *popen;
} next;

static const char *library;
static struct agent_socket_key agent_socket;
static bool reports_left_out;

/* Looks them up at load time, because in the child of a fork the loader's lock may be held for ever. */
__attribute__((constructor)) static void find_next(void)
{
    next.execve = NEXT(execve);
    next.execvpe = NEXT(execvpe);
    next.fexecve = NEXT(fexecve);
    next.posix_spawn = NEXT(posix_spawn);
    next.posix_spawnp = NEXT(posix_spawnp);
    next.system = NEXT(system);
    next.popen = NEXT(popen);
}

void exec_guard(const char *own_library, struct agent_socket_key own_socket, bool reports)
{
    agent_socket = own_socket;
    reports_left_out = reports;
    library = own_library;
}

/* Takes our entry and one separator out of a list of libraries. */
static void remove_library(char *list)
{
    char *own = strstr(list, library);
    if (!own) return;
    char *rest = own + strlen(library);
    if (own > list)
        own--;
    else if (*rest)
        rest++;
    memmove(own, rest, strlen(rest) + 1);
}

void exec_clean_environment(void)
{
    const char *list = getenv(PRELOAD);
    char *others = list ? strdup(list) : NULL;
    if (others) remove_library(others);
    if (others && *others)
        setenv(PRELOAD, others, true);
    else
        unsetenv(PRELOAD);
    unsetenv(AGENT_VARIABLE);
    free(others);
}

/* The value in an entry of the environment, or NULL if the entry is another variable's. */
static const char *value_in(const char *entry, const char *name)
{
    size_t length = strlen(name);
    return strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : NULL;
}

/* The value of LD_PRELOAD, if that names the agent. */
static const char *preloads_in(char *const *environment)
{
    for (; environment && *environment; environment++) {
        const char *list = value_in(*environment, PRELOAD);
        if (list && strstr(list, library)) return list;
    }
    return NULL;
}

/* After a change of user or of root directory, the agent's library may be unreadable. */
static bool library_is_readable(void)
{
    return access(library, R_OK) == 0;
}

static void report_left_out(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (reports_left_out) agent_socket_report_left_out(agent_socket, slash ? slash + 1 : path);
}

/* A program that ignores the agent keeps the variables: it may be a static launcher, such as uv. */
static bool would_be_harmed(const char *path, char *const *environment)
{
    const char *preloads = preloads_in(environment);
    if (!preloads && !reports_left_out) return false;
    enum program_kind kind = path ? program_kind_of(path) : PROGRAM_ABSENT;
    bool is_harmed = preloads && (kind == PROGRAM_INCOMPATIBLE || !library_is_readable() ||
                                  (kind == PROGRAM_HAS_ASAN && strstr(preloads, library) == preloads));
    if (kind != PROGRAM_ABSENT && (is_harmed || !preloads || kind == PROGRAM_IGNORES)) report_left_out(path);
    return is_harmed;
}

struct start {
    int (*run)(const struct start *start, char *const *environment);
    const char *name;
    bool searches;
    char *const *arguments;
    int fd;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static int run_without_agent(const struct start *start, char *const *environment)
{
    const char *preloads = preloads_in(environment);
    char *others = alloca(sizeof PRELOAD "=" + strlen(preloads)), *list = stpcpy(others, PRELOAD "=");
    stpcpy(list, preloads);
    remove_library(list);

    size_t count = 0, kept = 0;
    while (environment[count]) count++;
    char **cleaned = alloca((count + 1) * sizeof *cleaned);
    for (size_t i = 0; i < count; i++) {
        if (value_in(environment[i], PRELOAD) == preloads) {
            if (*list) cleaned[kept++] = others;
        } else if (!value_in(environment[i], AGENT_VARIABLE)) {
            cleaned[kept++] = environment[i];
        }
    }
    cleaned[kept] = NULL;
    return start->run(start, cleaned);
}

static int run_guarded(struct start start, char *const *environment)
{
    int saved_errno = errno;
    char *found = start.searches ? alloca(PATH_MAX) : NULL;
    bool is_harmed = library && start.name &&
                     would_be_harmed(start.searches ? program_find(start.name, found) : start.name, environment);
    errno = saved_errno;
    return is_harmed ? run_without_agent(&start, environment) : start.run(&start, environment);
}

static int run_exec(const struct start *start, char *const *environment)
{
    return (start->searches ? NEXT(execvpe) : NEXT(execve))(start->name, start->arguments, environment);
}

static int run_descriptor(const struct start *start, char *const *environment)
{
    return NEXT(fexecve)(start->fd, start->arguments, environment);
}

static int run_spawn(const struct start *start, char *const *environment)
{
    return (start->searches ? NEXT(posix_spawnp) : NEXT(posix_spawn))(start->pid, start->name, start->actions,
                                                                      start->attributes, start->arguments, environment);
}

static int exec_vector(const char *name, bool searches, char *const *arguments, char *const *environment)
{
    return run_guarded((struct start){run_exec, name, searches, .arguments = arguments}, environment);
}

static int exec_list(const char *name, bool searches, bool has_environment, const char *first, va_list rest)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *argument = first; argument; argument = va_arg(counted, const char *)) count++;
    va_end(counted);
    char **arguments = alloca((count + 1) * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++) arguments[i] = va_arg(rest, char *);
    return exec_vector(name, searches, arguments, has_environment ? va_arg(rest, char *const *) : environ);
}

/* system() and popen() use the process's own environment. If their shell loads the agent, it checks its children. */
static void prepare_for_shell(void)
{
    int saved_errno = errno;
    if (library && would_be_harmed("/bin/sh", environ)) exec_clean_environment();
    errno = saved_errno;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter) */
EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
    return exec_vector(path, false, arguments, environment);
}

EXPORTED int execv(const char *path, char *const arguments[])
{
    return exec_vector(path, false, arguments, environ);
}

EXPORTED int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    return exec_vector(name, true, arguments, environment);
}

EXPORTED int execvp(const char *name, char *const arguments[])
{
    return exec_vector(name, true, arguments, environ);
}

#define DEFINE_EXEC_LIST(function, searches, has_environment)                 \
    EXPORTED int function(const char *name, const char *first, ...)           \
    {                                                                         \
        va_list rest;                                                         \
        va_start(rest, first);                                                \
        int result = exec_list(name, searches, has_environment, first, rest); \
        va_end(rest);                                                         \
        return result;                                                        \
    }

DEFINE_EXEC_LIST(execl, false, false)
DEFINE_EXEC_LIST(execle, false, true)
DEFINE_EXEC_LIST(execlp, true, false)

EXPORTED int fexecve(int fd, char *const arguments[], char *const environment[])
{
    char path[sizeof "/proc/self/fd/-2147483648"];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return run_guarded((struct start){run_descriptor, path, .arguments = arguments, .fd = fd}, environment);
}

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])
{
    return run_guarded((struct start){run_spawn, path, false, arguments, -1, pid, actions, attributes}, environment);
}

EXPORTED int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])
{
    return run_guarded((struct start){run_spawn, name, true, arguments, -1, pid, actions, attributes}, environment);
}

EXPORTED int system(const char *command)
{
    prepare_for_shell();
    return NEXT(system)(command);
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
    prepare_for_shell();
    return NEXT(popen)(command, mode);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-non-const-parameter) */
