#include "agent/calls/threads.h"

#include <stdlib.h>

#include "agent/calls/globals.h"
#include "agent/calls/python.h"

enum {
    SEPARATE_THREADS = 64, /* beyond these, or a quarter of the nodes, new threads reuse ended threads' trees */
    CACHE_LINE = 64,
    CLOCK_KIND_BITS = 3,
};

struct thread {
    _Alignas(CACHE_LINE) struct call_stack stack;
    struct thread *next;
    struct calls_thread *readings;
    bool ended;
};

static struct thread *threads;
static uint32_t thread_count;
static pthread_key_t exit_key;
static bool has_exit_key;

static __thread struct {
    struct call_stack *stack; /* NULL if there was no room */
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
    if (thread_count < SEPARATE_THREADS && globals.body->node_count < globals.settings.most_stacks / 4) return NULL;
    for (struct thread *thread = threads; thread; thread = thread->next)
        if (thread->ended) {
            thread->ended = false;
            thread->readings->shared = true;
            globals_add_finding(CALLS_SHARED_TREE);
            return thread;
        }
    return NULL;
}

static struct thread *create(void)
{
    struct thread *thread = thread_count < CALLS_MOST_THREADS ? aligned_alloc(CACHE_LINE, sizeof *thread) : NULL;
    if (!thread) return NULL;
    *thread = (struct thread){.next = threads, .readings = &globals.body->threads[thread_count]};
    if (!call_stack_init(&thread->stack, thread_count)) {
        free(thread);
        return NULL;
    }
    globals.body->thread_count = ++thread_count;
    return threads = thread;
}

static struct call_stack *open_stack(pthread_t pthread)
{
    clockid_t clock;
    if (pthread_getcpuclockid(pthread, &clock) != 0) return NULL;
    struct thread *thread = take_ended();
    if (!thread) thread = create();
    if (!thread) {
        globals_add_finding(CALLS_LOST);
        return NULL;
    }
    thread->readings->pthread = pthread;
    thread->readings->tid = ~(clock >> CLOCK_KIND_BITS); /* the clock's id is made from the thread's */
    call_stack_open(&thread->stack, thread->readings, clock);
    return &thread->stack;
}

static struct call_stack *stack_of(pthread_t pthread, bool *known)
{
    pthread_mutex_lock(&globals.lock);
    struct thread *thread = find(pthread);
    struct call_stack *stack = thread ? &thread->stack : open_stack(pthread);
    pthread_mutex_unlock(&globals.lock);
    *known = thread != NULL;
    return stack;
}

static void end(struct thread *thread)
{
    if (!thread->ended) call_stack_close(&thread->stack);
    thread->ended = true;
}

/* `unwound` says that the thread has returned from all its functions, so frames that remain mean missed events. */
static void end_own_thread(bool unwound)
{
    pthread_mutex_lock(&globals.lock);
    struct thread *thread = find(pthread_self());
    if (thread && unwound && call_stack_depth(&thread->stack)) globals_add_finding(CALLS_DISPLACED);
    if (thread) end(thread);
    own.serial = 0;
    pthread_mutex_unlock(&globals.lock);
}

/* An interpreter that shuts down ends its daemon threads wherever they are. */
static void on_thread_exit(void *value)
{
    (void)value;
    if (agent_is_active()) end_own_thread(python.Py_IsInitialized());
}

__attribute__((destructor)) static void on_process_exit(void)
{
    if (agent_is_active() && threads) end_own_thread(!python.Py_IsInitialized());
}

__attribute__((noinline)) static struct call_stack *register_own_thread(void)
{
    bool known;
    own.stack = stack_of(pthread_self(), &known);
    own.serial = globals.serial;
    if (has_exit_key) pthread_setspecific(exit_key, &own);
    return own.stack;
}

/* Charges the thread's last stretch of time now, while its stack is still accurate. */
__attribute__((noinline)) static struct call_stack *stop_counting(void)
{
    end_own_thread(false);
    agent_stop_if_detached();
    return NULL;
}

struct call_stack *threads_current(void)
{
    if (!agent_is_active()) return stop_counting();
    return own.serial == globals.serial ? own.stack : register_own_thread();
}

static void take_stack(void *tstate, bool if_known)
{
    uint64_t frame = python_frame(tstate);
    pthread_t pthread = PYTHON_FIELD(pthread_t, tstate, tstate_pthread);
    /* In the child of a fork, the control thread can have the pthread_t of a thread that exists only in the parent. */
    if (pthread == pthread_self() && tstate != python.PyThreadState_Get()) return;
    bool known;
    struct call_stack *stack = frame && python_is_alive(tstate) ? stack_of(pthread, &known) : NULL;
    if (!stack || (known && !if_known)) return;
    if (known && call_stack_depth(stack)) globals_add_finding(CALLS_DISPLACED);
    if (!known && if_known && !(globals.body->findings & CALLS_FOUND_PROFILER)) globals_add_finding(CALLS_LATE_THREAD);
    call_stack_reset(stack, frame);
}

bool threads_is_known(const void *tstate)
{
    pthread_mutex_lock(&globals.lock);
    bool known = find(PYTHON_FIELD(pthread_t, tstate, tstate_pthread)) != NULL;
    pthread_mutex_unlock(&globals.lock);
    return known;
}

void threads_register(void *tstate)
{
    take_stack(tstate, false);
}

void threads_resync(void *tstate)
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
    pthread_mutex_lock(&globals.lock);
    struct thread *remaining = threads;
    threads = NULL;
    pthread_mutex_unlock(&globals.lock);
    while (remaining) {
        struct thread *thread = remaining;
        remaining = thread->next;
        end(thread);
        call_stack_deinit(&thread->stack);
        free(thread);
    }
}
