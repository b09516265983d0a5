#include "agent/settling.h"

#include "agent/interpreter.h"
#include "agent/main_thread.h"
#include "agent/shutdown_guard.h"
#include "agent/tenancy.h"

enum {
    GILSTATE_UNLOCKED = 1,
    MOST_ATTEMPTS = 3000,
    STEP_US = 1000,
};

/* Once it exists, a shutdown takes its thread for a daemon thread, and parks or ends that when it asks for the GIL. */
static __thread void *own_tstate;
static __thread unsigned own_life;

static bool has_tstate(void)
{
    if (own_life != interpreter_life()) own_tstate = NULL;
    return own_tstate != NULL;
}

/* Under the guard. A shutdown that has begun by now may have passed the new state over, so that is left unused. */
static bool make_tstate(void)
{
    INTERPRETER_FUNCTION(int, Py_IsInitialized, void);
    INTERPRETER_FUNCTION(void *, PyInterpreterState_Head, void);
    INTERPRETER_FUNCTION(void *, PyInterpreterState_Main, void);
    INTERPRETER_FUNCTION(void *, PyInterpreterState_Next, void *);
    INTERPRETER_FUNCTION(void *, PyThreadState_New, void *);
    void *main = PyInterpreterState_Main ? PyInterpreterState_Main() : PyInterpreterState_Head();
    while (PyInterpreterState_Next(main)) main = PyInterpreterState_Next(main);
    void *tstate = PyThreadState_New(main);
    own_life = interpreter_life();
    own_tstate = Py_IsInitialized() ? tstate : NULL;
    return own_tstate != NULL;
}

/* False if the interpreter is not running. */
static bool take_gil(void)
{
    INTERPRETER_FUNCTION(int, Py_IsInitialized, void);
    INTERPRETER_FUNCTION(void, PyEval_RestoreThread, void *);
    INTERPRETER_FUNCTION(void *, PyEval_SaveThread, void);
    if (!Py_IsInitialized()) return false;
    PyEval_RestoreThread(own_tstate);
    if (Py_IsInitialized()) return true;
    PyEval_SaveThread(); /* it began to shut down meanwhile, and has its own plans for our thread state */
    return false;
}

static enum settling settle_with_gil(void)
{
    INTERPRETER_FUNCTION(void *, PyEval_SaveThread, void);
    if (!take_gil()) {
        own_tstate = NULL;
        return SETTLING_IMPOSSIBLE;
    }
    interpreter_watch_life();
    bool settled = tenancy_settle(true);
    PyEval_SaveThread();
    return settled ? SETTLING_DONE : SETTLING_CONTENDED;
}

/* Under the guard. SETTLING_DONE means that this thread has a state, and that the main thread is held. */
static enum settling prepare(const struct runtime *runtime)
{
    if (!has_tstate() && main_thread_must_stay_alone(runtime)) {
        main_thread_summon();
        return SETTLING_DEFERRED;
    }
    if (!main_thread_hold(runtime)) return SETTLING_CONTENDED;
    if (has_tstate() || make_tstate()) return SETTLING_DONE;
    main_thread_release(runtime);
    return SETTLING_IMPOSSIBLE;
}

static enum settling prepare_guarded(const struct runtime *runtime)
{
    if (!shutdown_guard_raise(runtime)) return SETTLING_IMPOSSIBLE;
    enum settling settling = prepare(runtime);
    shutdown_guard_lower();
    return settling;
}

enum settling settling_from_outside(const struct runtime *runtime)
{
    if (!tenancy_needs_gil()) return tenancy_settle(false) ? SETTLING_DONE : SETTLING_CONTENDED;
    enum settling settling = prepare_guarded(runtime);
    if (settling != SETTLING_DONE) return settling;
    settling = settle_with_gil();
    main_thread_release(runtime);
    return settling;
}

void settling_deinit(const struct runtime *runtime)
{
    INTERPRETER_FUNCTION(void, PyGILState_Release, int);
    enum settling settling = SETTLING_CONTENDED;
    for (int attempt = 0; settling == SETTLING_CONTENDED && attempt < MOST_ATTEMPTS && has_tstate(); attempt++) {
        if (attempt) usleep(STEP_US);
        settling = prepare_guarded(runtime);
    }
    if (settling != SETTLING_DONE) return;
    if (take_gil()) PyGILState_Release(GILSTATE_UNLOCKED);
    own_tstate = NULL;
    main_thread_release(runtime);
}
