#include "agent/calls/python.h"

#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "agent/readable.h"
#include "cpython/frames.h"
#include "cpython/objects.h"

enum {
    PATIENCE_US = 5000000,
    STEP_US = 1000
};

struct python_api python;

bool python_bind(void)
{
    return PYTHON_BIND(python, PyInterpreterState_Head) && PYTHON_BIND(python, PyThreadState_Get) &&
           PYTHON_BIND(python, Py_IsInitialized) && PYTHON_BIND(python, Py_IncRef) && PYTHON_BIND(python, Py_DecRef) &&
           (PYTHON_BIND(python, PyUnstable_GC_VisitObjects) || !python_layout()->free_threaded);
}

static int run_once(void *object, void *context)
{
    (void)object;
    void (**work)(void) = context;
    if (*work) (*work)();
    *work = NULL;
    return 0;
}

void python_exclusively(void (*work)(void))
{
    /* The one way to stop the world that every free-threaded release exports. */
    if (python_layout()->free_threaded)
        python.PyUnstable_GC_VisitObjects(run_once, &work);
    else
        work();
}

bool python_is_alive(const void *tstate)
{
    /* A pthread_t points into the thread's stack. The C library unmaps that, and anything may take its place. */
    pthread_t thread = PYTHON_FIELD(pthread_t, tstate, tstate_pthread);
    clockid_t clock;
    return readable_at(thread) && pthread_getcpuclockid(thread, &clock) == 0 &&
           clock_gettime(clock, &(struct timespec){0}) == 0;
}

static bool is_usable(const void *tstate)
{
    if (!python_layout()->tstate_cframe) return true;
    /* A state is on the list before it is filled in. Any cframe but the first is on its thread's stack. */
    const void *cframe = PYTHON_FIELD(void *, tstate, tstate_cframe);
    return cframe && (cframe == &PYTHON_FIELD(char, tstate, tstate_root_cframe) || python_is_alive(tstate));
}

/* 3.11 makes a state the head of the list, without the GIL, before it links the others to it and gives it a cframe. */
static void *next_state(const void *tstate)
{
    for (int waited = 0;; waited += STEP_US) {
        bool is_linked = !python_layout()->tstate_cframe || PYTHON_FIELD(void *_Atomic, tstate, tstate_cframe);
        void *next = PYTHON_FIELD(void *_Atomic, tstate, tstate_next);
        if (next || is_linked || waited >= PATIENCE_US) return next;
        usleep(STEP_US);
    }
}

void python_each_thread(void *interpreter, void (*visit)(void *tstate))
{
    for (void *tstate = PYTHON_FIELD(void *, interpreter, interp_threads); tstate; tstate = next_state(tstate))
        if (is_usable(tstate)) visit(tstate);
}

uint64_t python_frame(const void *tstate)
{
    if (python_layout()->eval_style != EVAL_CFRAME_SERIES) return PYTHON_FIELD(uint64_t, tstate, tstate_frame);
    return PYTHON_FIELD(uint64_t, PYTHON_FIELD(void *, tstate, tstate_cframe), cframe_frame);
}

uint64_t python_caller(uint64_t frame)
{
    return PYTHON_FIELD(uint64_t, frame, frame_previous);
}

uint64_t python_code(uint64_t frame)
{
    return PYTHON_FIELD(uint64_t, frame, frame_code) & ~(uint64_t)OBJECT_TAG_BITS;
}

enum frame_state python_frame_state(uint64_t frame)
{
    struct snapshot_entry entry;
    if (frame_read(python_layout(), NULL, frame, &entry) != WALK_ENTRY || entry.kind == ENTRY_MARKER)
        return FRAME_HIDDEN;
    if (entry.kind == ENTRY_FRAME) return FRAME_RUNNING;
    bool is_generator = python_layout()->frame_generator && PYTHON_FIELD(void *, frame, frame_generator);
    return is_generator && !python_caller(frame) ? FRAME_UNLINKED : FRAME_RESTING;
}
