#include "agent/main_thread.h"

#include <errno.h>
#include <pthread.h>

#include "agent/interpreter.h"
#include "agent/lifecycle.h"
#include "agent/readable.h"

#define FIELD(type, base, offset) (*(_Atomic(type) *)((uintptr_t)(base) + (uintptr_t)(offset)))

enum {
    TIMEOUT_SECONDS = 5,
    STEP_US = 1000,
    TSTATE_DETACHED = 0,
};

static _Atomic unsigned queued_generation; /* the generation in which a call was queued, or 0 */
static _Atomic int blockers;
static _Atomic uint64_t blocked_at;
/* The interpreter sets this flag at the start of a shutdown, and may then wait long for the program's threads. */
static const _Atomic int *_Atomic finalizing;

static void forget_blockers(void)
{
    blockers = 0;
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(NULL, NULL, forget_blockers);
}

/* A block times out, because an audit hook can hold up the blocking thread for any length of time. */
static bool is_blocked(void)
{
    return blockers && agent_clock(CLOCK_MONOTONIC) < blocked_at + TIMEOUT_SECONDS * SECOND;
}

static void pause_without_gil(void)
{
    INTERPRETER_FUNCTION(void *, PyEval_SaveThread, void);
    INTERPRETER_FUNCTION(void, PyEval_RestoreThread, void *);
    void *tstate = PyEval_SaveThread();
    usleep(STEP_US);
    PyEval_RestoreThread(tstate);
}

static int run_pending_call(void *unused)
{
    (void)unused;
    INTERPRETER_FUNCTION(int, Py_IsInitialized, void);
    queued_generation = 0;
    if (!Py_IsInitialized()) return 0;
    bool updated = lifecycle_update(true), is_ending = finalizing && *finalizing;
    while (is_ending && is_blocked()) pause_without_gil();
    if (!is_ending && (!updated || is_blocked())) main_thread_schedule_update();
    return 0;
}

/* Queues at most one call: the queue is short, and old interpreters need it for signals. */
bool main_thread_schedule_update(void)
{
    INTERPRETER_FUNCTION(int, Py_IsInitialized, void);
    INTERPRETER_FUNCTION(int, Py_AddPendingCall, int (*)(void *), void *);
    if (!Py_IsInitialized()) return false;
    unsigned generation = interpreter_generation();
    if (atomic_exchange(&queued_generation, generation) == generation || Py_AddPendingCall(run_pending_call, NULL) == 0)
        return true;
    queued_generation = 0;
    return false;
}

static void *runtime_field(const struct runtime *runtime, int32_t offset)
{
    return FIELD(void *, runtime->interpreters - (uint64_t)runtime->layout.runtime_interpreters, offset);
}

bool main_thread_must_be_only_thread(const struct runtime *runtime)
{
    INTERPRETER_FUNCTION(int, PyEval_ThreadsInitialized, void);
    const struct layout *layout = &runtime->layout;
    if (!layout->interp_tstates_made) return PyEval_ThreadsInitialized && !PyEval_ThreadsInitialized();
    const void *interpreter = runtime_field(runtime, layout->runtime_main_interp);
    return interpreter && FIELD(uint64_t, interpreter, layout->interp_tstates_made) == 1;
}

/* A shutdown runs the pending calls at its start. Later they run only when a call made by Python code returns. */
static bool will_run_pending_call(const struct layout *layout, const void *tstate)
{
    return !*finalizing ||
           (readable_at((uintptr_t)tstate) && FIELD(int, tstate, layout->tstate_attached) == TSTATE_DETACHED &&
            FIELD(void *, tstate, layout->tstate_frame));
}

bool main_thread_block_shutdown(const struct runtime *runtime)
{
    const struct layout *layout = &runtime->layout;
    if (!layout->free_threaded) return true;
    INTERPRETER_FUNCTION(void *, PyGILState_GetThisThreadState, void);
    void *interpreter = runtime_field(runtime, layout->runtime_main_interp);
    void *tstate = runtime_field(runtime, layout->runtime_main_tstate);
    if (!interpreter) return false;
    finalizing = &FIELD(int, interpreter, layout->interp_finalizing);
    interpreter_track_restarts();
    blocked_at = agent_clock(CLOCK_MONOTONIC);
    blockers++;
    if (tstate && tstate == PyGILState_GetThisThreadState()) return true;
    if (main_thread_schedule_update() && will_run_pending_call(layout, tstate)) return true;
    blockers--;
    return false;
}

void main_thread_allow_shutdown(const struct runtime *runtime)
{
    if (runtime->layout.free_threaded) blockers--;
}

void agent_stop_if_detached(void)
{
    int saved_errno = errno;
    const struct runtime *runtime = &agent_header()->runtime;
    if (lifecycle_lacks_control_thread() && main_thread_block_shutdown(runtime)) {
        lifecycle_update(true);
        main_thread_allow_shutdown(runtime);
    }
    errno = saved_errno;
}
