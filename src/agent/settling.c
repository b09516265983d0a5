#include "agent/settling.h"

#include "agent/interpreter.h"
#include "agent/main_thread.h"
#include "agent/tenancy.h"

enum {
    GILSTATE_UNLOCKED = 1,
    MOST_ATTEMPTS = 3000,
    STEP_US = 1000,
};

/* Kept, because making one faults after a shutdown, whereas the interpreter parks or ends the thread of an old one. */
static __thread void *own_tstate;
static __thread unsigned own_life;

static bool has_tstate(void)
{
    if (own_life != interpreter_life()) own_tstate = NULL;
    return own_tstate != NULL;
}

/* False if the interpreter is not running. */
static bool take_gil(void)
{
    INTERPRETER_FUNCTION(int, Py_IsInitialized, void);
    INTERPRETER_FUNCTION(int, PyGILState_Ensure, void);
    INTERPRETER_FUNCTION(void, PyEval_RestoreThread, void *);
    INTERPRETER_FUNCTION(void *, PyEval_SaveThread, void);
    INTERPRETER_FUNCTION(void *, PyGILState_GetThisThreadState, void);
    INTERPRETER_FUNCTION(void *, PyInterpreterState_Main, void);
    INTERPRETER_FUNCTION(void *, PyThreadState_New, void *);
    if (!Py_IsInitialized()) return false;
    if (own_tstate)
        PyEval_RestoreThread(own_tstate);
    else if (PyInterpreterState_Main && PyGILState_GetThisThreadState()) /* 3.15 remembers one of an earlier life */
        PyEval_RestoreThread(PyThreadState_New(PyInterpreterState_Main()));
    else
        PyGILState_Ensure(); /* faults if a whole shutdown has passed since the check: keep the two close */
    if (Py_IsInitialized()) return true;
    PyEval_SaveThread(); /* it began to shut down meanwhile, and has its own plans for our thread state */
    return false;
}

static enum settling settle_with_gil(void)
{
    INTERPRETER_FUNCTION(void *, PyEval_SaveThread, void);
    if (!take_gil()) return SETTLING_IMPOSSIBLE;
    interpreter_watch_life();
    own_life = interpreter_life();
    bool settled = tenancy_settle(true);
    own_tstate = PyEval_SaveThread();
    return settled ? SETTLING_DONE : SETTLING_CONTENDED;
}

enum settling settling_from_outside(const struct runtime *runtime)
{
    if (!tenancy_needs_gil()) return tenancy_settle(false) ? SETTLING_DONE : SETTLING_CONTENDED;
    INTERPRETER_FUNCTION(int, Py_IsInitialized, void);
    if (!Py_IsInitialized || !Py_IsInitialized()) return SETTLING_IMPOSSIBLE;
    if (!has_tstate() && main_thread_must_stay_alone(runtime)) {
        main_thread_summon();
        return SETTLING_DEFERRED;
    }
    if (!main_thread_hold(runtime)) return SETTLING_CONTENDED;
    enum settling settling = settle_with_gil();
    main_thread_release(runtime);
    return settling;
}

void settling_deinit(const struct runtime *runtime)
{
    INTERPRETER_FUNCTION(void, PyGILState_Release, int);
    for (int attempt = 1;; attempt++, usleep(STEP_US)) {
        if (!has_tstate() || attempt > MOST_ATTEMPTS) return;
        if (main_thread_hold(runtime)) break;
    }
    if (take_gil()) PyGILState_Release(GILSTATE_UNLOCKED);
    own_tstate = NULL;
    main_thread_release(runtime);
}
