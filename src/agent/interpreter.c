#include "agent/interpreter.h"

#include <dlfcn.h>
#include <link.h>

#include "agent/tenancy.h"

static void *_Atomic scope;
static _Atomic bool queued;

void interpreter_locate(const void *code)
{
    Dl_info unused;
    struct link_map *file;
    bool is_library = code && dladdr1(code, &unused, (void **)&file, RTLD_DL_LINKMAP) && *file->l_name;
    scope = is_library ? dlopen(file->l_name, RTLD_LAZY | RTLD_NOLOAD) : RTLD_DEFAULT;
}

/* A program that is not position-independent holds the live copy of each variable that it uses from a library. */
void *link_symbol(const char *name)
{
    void *global = dlsym(RTLD_DEFAULT, name);
    void *symbol = global || scope == RTLD_DEFAULT ? global : dlsym(scope, name);
    dlerror();
    return symbol;
}

static void leave_to_main_thread(void);

static int settle_on_main_thread(void *unused)
{
    (void)unused;
    queued = false;
    if (!tenancy_settle(true)) leave_to_main_thread();
    return 0;
}

/* Once only: the queue is short, and old interpreters need it for signals. */
static void leave_to_main_thread(void)
{
    INTERPRETER_FUNCTION(int, Py_AddPendingCall, int (*)(void *), void *);
    if (!atomic_exchange(&queued, true) && Py_AddPendingCall(settle_on_main_thread, NULL) != 0) queued = false;
}

static enum settling settle_with_gil(void)
{
    INTERPRETER_FUNCTION(int, Py_IsInitialized, void);
    INTERPRETER_FUNCTION(int, PyEval_ThreadsInitialized, void);
    INTERPRETER_FUNCTION(int, PyGILState_Ensure, void);
    INTERPRETER_FUNCTION(void, PyGILState_Release, int);
    INTERPRETER_FUNCTION(void *, PyEval_SaveThread, void);
    if (!Py_IsInitialized || !Py_IsInitialized()) return SETTLING_IMPOSSIBLE;
    if (PyEval_ThreadsInitialized && !PyEval_ThreadsInitialized()) {
        leave_to_main_thread();
        return SETTLING_DEFERRED;
    }
    int state = PyGILState_Ensure(); /* faults if a whole shutdown has passed since the check: keep the two close */
    if (!Py_IsInitialized()) {       /* it began to shut down meanwhile, and has its own plans for our thread state */
        PyEval_SaveThread();
        return SETTLING_IMPOSSIBLE;
    }
    bool settled = tenancy_settle(true);
    PyGILState_Release(state);
    return settled ? SETTLING_DONE : SETTLING_CONTENDED;
}

enum settling interpreter_settle(void)
{
    if (tenancy_needs_gil()) return settle_with_gil();
    return tenancy_settle(false) ? SETTLING_DONE : SETTLING_CONTENDED;
}
