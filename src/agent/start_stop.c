#include "agent/start_stop.h"

#include "agent/interpreter.h"
#include "agent/lifecycle.h"
#include "agent/main_thread.h"
#include "agent/shutdown_guard.h"

enum {
    GILSTATE_UNLOCKED = 1,
    MOST_ATTEMPTS = 3000,
    STEP_US = 1000,
};

/* With a thread state, this thread is a daemon thread to a shutdown, which parks or ends it when it wants the GIL. */
static __thread void *own_tstate;
static __thread unsigned own_generation;

static bool has_tstate(void)
{
    if (own_generation != interpreter_generation()) own_tstate = NULL;
    return own_tstate != NULL;
}

/* Needs the shutdown guard. A shutdown that has already begun may have missed the new state, so it is not used. */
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
    own_generation = interpreter_generation();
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
    PyEval_SaveThread(); /* a shutdown began meanwhile, and will free our thread state itself */
    return false;
}

static enum start_stop update_with_gil(void)
{
    INTERPRETER_FUNCTION(void *, PyEval_SaveThread, void);
    if (!take_gil()) {
        own_tstate = NULL;
        return START_STOP_IMPOSSIBLE;
    }
    interpreter_track_restarts();
    bool updated = lifecycle_update(true);
    PyEval_SaveThread();
    return updated ? START_STOP_DONE : START_STOP_CONTENDED;
}

/* Needs the shutdown guard. START_STOP_DONE means that this thread has a state, and that shutdown is blocked. */
static enum start_stop prepare(const struct runtime *runtime)
{
    if (!has_tstate() && main_thread_must_be_only_thread(runtime)) {
        main_thread_schedule_update();
        return START_STOP_DEFERRED;
    }
    if (!main_thread_block_shutdown(runtime)) return START_STOP_CONTENDED;
    if (has_tstate() || make_tstate()) return START_STOP_DONE;
    main_thread_allow_shutdown(runtime);
    return START_STOP_IMPOSSIBLE;
}

static enum start_stop prepare_guarded(const struct runtime *runtime)
{
    if (!shutdown_guard_enable(runtime)) return START_STOP_IMPOSSIBLE;
    enum start_stop outcome = prepare(runtime);
    shutdown_guard_disable();
    return outcome;
}

enum start_stop start_stop_from_outside(const struct runtime *runtime)
{
    if (!lifecycle_needs_gil()) return lifecycle_update(false) ? START_STOP_DONE : START_STOP_CONTENDED;
    enum start_stop outcome = prepare_guarded(runtime);
    if (outcome != START_STOP_DONE) return outcome;
    outcome = update_with_gil();
    main_thread_allow_shutdown(runtime);
    return outcome;
}

void start_stop_deinit(const struct runtime *runtime)
{
    INTERPRETER_FUNCTION(void, PyGILState_Release, int);
    enum start_stop outcome = START_STOP_CONTENDED;
    for (int attempt = 0; outcome == START_STOP_CONTENDED && attempt < MOST_ATTEMPTS && has_tstate(); attempt++) {
        if (attempt) usleep(STEP_US);
        outcome = prepare_guarded(runtime);
    }
    if (outcome != START_STOP_DONE) return;
    if (take_gil()) PyGILState_Release(GILSTATE_UNLOCKED);
    own_tstate = NULL;
    main_thread_allow_shutdown(runtime);
}
