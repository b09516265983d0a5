/*
 * Starts the agent in a launched process. The library is also preloaded into launchers, where only exec.c acts.
 *
 * Every CPython calls isatty() on its standard streams near the end of its initialisation, whether it was linked in or
 * loaded later. The agent interposes isatty() to queue a pending call, which the interpreter runs before the script.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "agent/agent_socket.h"
#include "agent/exec.h"
#include "agent/interpreter.h"
#include "agent/lifecycle.h"

#define HEAD_GETTER "PyInterpreterState_Head"

static _Atomic bool awaits_interpreter;
static struct agent_socket_key agent_socket;
static int follows_children;
static _Atomic unsigned started_generation; /* the generation in which the agent started, or 0 */

/* Updates the copy behind Python 3's os.environ, which an interpreter that was loaded late has already made. */
static void recopy_variable(const char *name)
{
    INTERPRETER_FUNCTION(void *, PyImport_ImportModule, const char *);
    INTERPRETER_FUNCTION(void *, PyObject_GetAttrString, void *, const char *);
    INTERPRETER_FUNCTION(void *, PyObject_CallMethod, void *, const char *, const char *, ...);
    INTERPRETER_FUNCTION(void, Py_DecRef, void *);
    INTERPRETER_FUNCTION(void, PyErr_Clear, void);
    const char *value = getenv(name);
    void *posix = PyImport_ImportModule("posix"), *copy = posix ? PyObject_GetAttrString(posix, "environ") : NULL;
    if (copy) Py_DecRef(PyObject_CallMethod(copy, value ? "__setitem__" : "pop", "yy", name, value));
    Py_DecRef(copy);
    Py_DecRef(posix);
    PyErr_Clear();
}

static void start_agent(uint64_t interpreter_code)
{
    int fd = agent_socket_request(agent_socket, interpreter_code, 0);
    if (fd < 0) return;
    struct agent_header *region = lifecycle_map(fd, NULL);
    close(fd);
    if (region && lifecycle_set_pending(region)) lifecycle_update(true);
    started_generation = interpreter_generation();
}

static int start_when_initialised(void *interpreter_code)
{
    INTERPRETER_FUNCTION(int, Py_IsInitialized, void);
    INTERPRETER_FUNCTION(int, Py_AddPendingCall, int (*)(void *), void *);
    if (!Py_IsInitialized()) {
        Py_AddPendingCall(start_when_initialised, interpreter_code);
        return 0;
    }
    if (!follows_children && getenv(AGENT_VARIABLE)) {
        exec_clean_environment();
        recopy_variable(AGENT_VARIABLE);
        recopy_variable(PRELOAD);
    }
    start_agent((uintptr_t)interpreter_code);
    return 0;
}

static void look_for_interpreter(const void *caller)
{
    interpreter_locate(caller);
    void *(*head)(void) = interpreter_symbol(HEAD_GETTER);
    INTERPRETER_FUNCTION(int, Py_AddPendingCall, int (*)(void *), void *);
    if (head && Py_AddPendingCall && head() && atomic_exchange(&awaits_interpreter, false))
        Py_AddPendingCall(start_when_initialised, head);
}

static void look_for_restart(void)
{
    void *(*head)(void) = interpreter_symbol(HEAD_GETTER);
    if (!head || !head()) return;
    started_generation = 0;
    if (agent_is_active()) agent_shared.header.restarted = true;
}

__attribute__((visibility("default"))) int isatty(int fd)
{
    int saved_errno = errno;
    if (awaits_interpreter) look_for_interpreter(__builtin_return_address(0));
    if (started_generation && started_generation != interpreter_generation()) look_for_restart();
    errno = saved_errno;
    struct termios settings;
    return tcgetattr(fd, &settings) == 0;
}

__attribute__((constructor)) static void read_environment(void)
{
    const char *text = getenv(AGENT_VARIABLE);
    int length = 0;
    Dl_info self;
    if (!text) return;
    /* NOLINTNEXTLINE(cert-err34-c): pyprof wrote the numbers */
    if (sscanf(text, AGENT_VARIABLE_FORMAT "%n", &agent_socket.name, &agent_socket.secret, &follows_children,
               &length) != 3 ||
        !dladdr(&agent_socket, &self) || strcmp(text + length, self.dli_fname) != 0)
        return;
    exec_guard(self.dli_fname, agent_socket, follows_children);
    awaits_interpreter = true;
    if (!follows_children && interpreter_symbol(HEAD_GETTER)) exec_clean_environment();
}
