#include "agent/calls/threads.h"

#include <stdlib.h>
#include <string.h>

#include "agent/calls/globals.h"
#include "agent/calls/python.h"

enum {
    SEPARATE_THREADS = 64, /* beyond these, or a quarter of the stacks, a new thread takes over an ended one's tree */
    CACHE_LINE = 64,
    CLOCK_KIND_BITS = 3,
};

struct thread {
    _Alignas(CACHE_LINE) struct shadow shadow;
    struct thread *next;
    struct calls_thread *readings;
    bool ended;
};

static struct thread *threads;
static uint32_t thread_count;
static pthread_key_t exit_key;
static bool has_exit_key;

static __thread struct {
    struct shadow *shadow; /* NULL if there was no room */
    uint32_t serial;
} own;

static struct thread *find(pthread_t pthread)
{
    for (struct thread *thread = threads; thread; thread = thread->next)
        if (!thread->ended && thread->readings->pthread == pthread) return thread;
    return NULL;
}

static struct thread *take_ended(void)
{
    if (thread_count < SEPARATE_THREADS && session.body->node_count < session.settings.most_stacks / 4) return NULL;
    for (struct thread *thread = threads; thread; thread = thread->next)
        if (thread->ended) {
            thread->ended = false;
            thread->readings->shared = true;
            session_note(CALLS_SHARED_TREE);
            return thread;
        }
    return NULL;
}

static struct thread *create(void)
{
    struct thread *thread = thread_count < CALLS_MOST_THREADS ? aligned_alloc(CACHE_LINE, sizeof *thread) : NULL;
    if (!thread) return NULL;
    *thread = (struct thread){.next = threads, .readings = &session.body->threads[thread_count]};
    if (!shadow_init(&thread->shadow, thread_count)) {
        free(thread);
        return NULL;
    }
    session.body->thread_count = ++thread_count;
    return threads = thread;
}

static struct shadow *open_shadow(pthread_t pthread)
{
    clockid_t clock;
    if (pthread_getcpuclockid(pthread, &clock) != 0) return NULL;
    struct thread *thread = take_ended();
    if (!thread) thread = create();
    if (!thread) {
        session_note(CALLS_LOST);
        return NULL;
    }
    thread->readings->pthread = pthread;
    thread->readings->tid = ~(clock >> CLOCK_KIND_BITS); /* the clock's id is made from the thread's */
    shadow_open(&thread->shadow, thread->readings, clock);
    return &thread->shadow;
}

static struct shadow *shadow_of(pthread_t pthread, bool *known)
{
    pthread_mutex_lock(&session.lock);
    struct thread *thread = find(pthread);
    struct shadow *shadow = thread ? &thread->shadow : open_shadow(pthread);
    pthread_mutex_unlock(&session.lock);
    *known = thread != NULL;
    return shadow;
}

static void end(struct thread *thread)
{
    if (!thread->ended) shadow_close(&thread->shadow);
    thread->ended = true;
}

/* `unwound` is whether the thread has returned from all its functions, so that its hook should have told of that. */
static void end_own(bool unwound)
{
    pthread_mutex_lock(&session.lock);
    struct thread *thread = find(pthread_self());
    if (thread && unwound && shadow_depth(&thread->shadow)) session_note(CALLS_DISPLACED);
    if (thread) end(thread);
    own.serial = 0;
    pthread_mutex_unlock(&session.lock);
}

/* An interpreter that shuts down ends its daemon threads wherever they are. */
static void on_thread_exit(void *value)
{
    (void)value;
    if (link_active()) end_own(python.Py_IsInitialized());
}

__attribute__((destructor)) static void on_process_exit(void)
{
    if (link_active() && threads) end_own(!python.Py_IsInitialized());
}

__attribute__((noinline)) static struct shadow *meet_own(void)
{
    bool known;
    own.shadow = shadow_of(pthread_self(), &known);
    own.serial = session.serial;
    if (has_exit_key) pthread_setspecific(exit_key, &own);
    return own.shadow;
}

/* Until now the thread's stack was what its shadow says, and from now on it is not. */
__attribute__((noinline)) static struct shadow *leave(void)
{
    end_own(false);
    link_leave();
    return NULL;
}

struct shadow *threads_current(void)
{
    if (!link_active()) return leave();
    return own.serial == session.serial ? own.shadow : meet_own();
}

static void take_stack(void *tstate, bool if_known)
{
    uint64_t frame = python_frame(tstate);
    pthread_t pthread = PYTHON_FIELD(pthread_t, tstate, tstate_pthread);
    /* The link's thread can have the id of one that a fork has left behind. */
    if (pthread == pthread_self() && tstate != python.PyThreadState_Get()) return;
    bool known;
    struct shadow *shadow = frame && python_is_alive(tstate) ? shadow_of(pthread, &known) : NULL;
    if (!shadow || (known && !if_known)) return;
    if (known && shadow_depth(shadow)) session_note(CALLS_DISPLACED);
    if (!known && if_known && !(session.body->findings & CALLS_MET_PROFILER)) session_note(CALLS_LATE_THREAD);
    shadow_reset(shadow, frame);
}

bool threads_is_known(const void *tstate)
{
    pthread_mutex_lock(&session.lock);
    bool known = find(PYTHON_FIELD(pthread_t, tstate, tstate_pthread)) != NULL;
    pthread_mutex_unlock(&session.lock);
    return known;
}

void threads_adopt(void *tstate)
{
    take_stack(tstate, false);
}

void threads_resume(void *tstate)
{
    take_stack(tstate, true);
}

void threads_reset(void)
{
    threads = NULL;
    thread_count = 0;
    if (!has_exit_key) has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

void threads_deinit(void)
{
    pthread_mutex_lock(&session.lock);
    struct thread *remaining = threads;
    threads = NULL;
    pthread_mutex_unlock(&session.lock);
    while (remaining) {
        struct thread *thread = remaining;
        remaining = thread->next;
        end(thread);
        shadow_deinit(&thread->shadow);
        free(thread);
    }
}
