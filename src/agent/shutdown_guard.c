#include "agent/shutdown_guard.h"

#include <errno.h>
#include <pthread.h>

#include "agent/interpreter.h"

enum {
    TIMEOUT_US = 5000000,
    STEP_US = 100,
};

static _Atomic bool enabled;
static destructor *_Atomic *slot;
static destructor *usual_destructor;
static int (*is_initialized)(void);

static void disable_in_child(void)
{
    if (enabled) shutdown_guard_disable();
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(NULL, NULL, disable_in_child);
}

static void destroy_string(void *string)
{
    static _Atomic int waited; /* by all calls together, as a shutdown makes many */
    int saved_errno = errno;
    if (is_initialized()) waited = 0;
    for (; enabled && !is_initialized() && waited < TIMEOUT_US; waited += STEP_US) usleep(STEP_US);
    errno = saved_errno;
    usual_destructor(string);
}

bool shutdown_guard_enable(const struct runtime *runtime)
{
    INTERPRETER_FUNCTION(int, Py_IsInitialized, void);
    char *type = interpreter_symbol(runtime->layout.string_length ? "PyUnicode_Type" : "PyString_Type");
    if (!type || !Py_IsInitialized || !Py_IsInitialized()) return false;
    /* The control thread of an earlier attach may still be using the guard. */
    while (atomic_exchange(&enabled, true)) usleep(STEP_US);
    is_initialized = Py_IsInitialized;
    slot = interpreter_destructor_slot(&runtime->layout, type);
    usual_destructor = *slot;
    *slot = destroy_string;
    if (Py_IsInitialized()) return true;
    shutdown_guard_disable();
    return false;
}

void shutdown_guard_disable(void)
{
    destructor *own = destroy_string;
    if (slot) atomic_compare_exchange_strong(slot, &own, usual_destructor);
    enabled = false;
}
