#include "agent/calls/python.h"

#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "agent/readable.h"
#include "cpython/frames.h"

enum {
    TIMEOUT_US = 5000000,
    STEP_US = 1000
};

enum code_flag {
    CODE_GENERATOR = 0x20,
    CODE_COROUTINE = 0x80,
    CODE_GENERATOR_AS_COROUTINE = 0x100,
    CODE_ASYNC_GENERATOR = 0x200,
};

#define TYPE_IS_TYPE (UINT64_C(1) << 31)

/* A frame object from f_globals on, up to 3.9. */
struct frame_tail {
    void *globals, *locals, *stack, *stack_top; /* the last is NULL unless the frame can be resumed */
};

struct python_api python;

bool python_bind(void)
{
    return PYTHON_BIND(python, PyInterpreterState_Head) && PYTHON_BIND(python, PyThreadState_Get) &&
           PYTHON_BIND(python, Py_IsInitialized) && PYTHON_BIND(python, Py_IncRef) && PYTHON_BIND(python, Py_DecRef) &&
           PYTHON_BIND(python, PyThreadState_Swap) && PYTHON_BIND(python, PyEval_SetTrace) &&
           (PYTHON_BIND(python, PyUnstable_GC_VisitObjects) || !python_layout()->free_threaded);
}

void *python_type(const void *object)
{
    return PYTHON_FIELD(void *, object, object_type);
}

const struct python_type_tail *python_type_tail(const void *type)
{
    return &PYTHON_FIELD(struct python_type_tail, type, type_base);
}

bool python_is_metatype(const void *type)
{
    return PYTHON_FIELD(uint64_t, type, type_flags) & TYPE_IS_TYPE;
}

bool python_is_type(const void *object)
{
    return python_is_metatype(python_type(object));
}

bool python_is_plain_string(const void *object)
{
    uint64_t flags = PYTHON_FIELD(uint64_t, python_type(object), type_flags);
    return flags & (TYPE_IS_UNICODE | TYPE_IS_BYTES) && !(flags & TYPE_IS_HEAP);
}

static int run_once(void *object, void *context)
{
    (void)object;
    void (**work)(void) = context;
    if (*work) (*work)();
    *work = NULL;
    return 0;
}

void python_run_exclusively(void (*work)(void))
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
        if (next || is_linked || waited >= TIMEOUT_US) return next;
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

bool python_is_resumable(uint64_t code)
{
    return PYTHON_FIELD(int32_t, code, code_flags) & (CODE_GENERATOR | CODE_COROUTINE | CODE_ASYNC_GENERATOR);
}

bool python_has_started(uint64_t frame)
{
    if (!python_layout()->frame_owner) return PYTHON_FIELD(int32_t, frame, frame_instruction) >= 0;
    struct snapshot_entry entry;
    frame_read(python_layout(), NULL, frame, &entry);
    return entry.instruction > PYTHON_FIELD(int32_t, python_code(frame), code_first_traceable);
}

uint64_t python_yielded(uint64_t frame, const void *result)
{
    const struct layout *layout = python_layout();
    if (!python_is_resumable(python_code(frame))) return 0;
    bool yields;
    if (layout->frame_owner)
        yields =
            PYTHON_FIELD(int8_t, frame - (uint64_t)layout->generator_frame, generator_state) == layout->state_yielded;
    else if (layout->frame_state)
        yields = PYTHON_FIELD(int8_t, frame, frame_state) == layout->state_yielded;
    else
        yields = PYTHON_FIELD(struct frame_tail, frame, frame_globals).stack_top != NULL;
    return yields ? (uintptr_t)result : 0;
}

bool python_awaits(uint64_t frame, uint64_t value)
{
    int32_t flags = PYTHON_FIELD(int32_t, python_code(frame), code_flags);
    if (flags & CODE_ASYNC_GENERATOR)
        return strcmp(PYTHON_FIELD(const char *, python_type((void *)value), type_name),
                      "async_generator_wrapped_value") != 0;
    /* Under sys.monitoring a generator can be closed with no event, and would seem to wait for ever. */
    return flags & CODE_COROUTINE || (flags & CODE_GENERATOR_AS_COROUTINE && !python_layout()->builtin_vectorcall);
}
