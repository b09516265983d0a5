#include "agent/heap/python.h"

#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/hash_table.h"
#include "agent/heap/codes.h"
#include "agent/heap/modules.h"
#include "agent/heap/records.h"
#include "agent/readable.h"
#include "cpython/frames.h"

enum {
    MOST_ENTRIES = 8192,
    MOST_STATES = 1 << 16
};

int (*python_is_initialized)(void);
THREAD_LOCAL uint64_t python_own_state;

static struct runtime runtime;
static void *(*this_threads_state)(void); /* NULL on Python 2 */
static struct module interpreter;
static uint64_t only_interpreter;
static unsigned run_number;
static THREAD_LOCAL unsigned own_state_run;

static struct heap_python fresh[MOST_ENTRIES]; /* innermost first */
static size_t fresh_count;
/* The stack that was interned last, outermost first. Nodes that the next stack shares with it need no look-up. */
static struct known_node {
    struct heap_python node;
    uint32_t id;
} last[MOST_ENTRIES];

const char *python_init(void)
{
    static const char *const names[] = {"Py_IsInitialized", "PyGILState_GetThisThreadState", "PyCode_Type"};
    void *found[3];
    for (size_t i = 0; i < 3; i++)
        if (!(found[i] = interpreter_symbol(names[i]))) return names[i];
    runtime = agent_header()->runtime;
    python_is_initialized = (int (*)(void))found[0];
    /* Python 2 has no PyGILState_Check. It finds a thread's state under a lock that it also holds to call malloc. */
    this_threads_state = interpreter_symbol("PyGILState_Check") ? (void *(*)(void))found[1] : NULL;
    codes_hook(&runtime.layout, found[2]);
    return NULL;
}

void python_open(void)
{
    run_number++;
    only_interpreter = 0;
    pages_clear(last, sizeof last);
    codes_forget();
    const struct module *module = modules_find(agent_header()->interpreter_code);
    interpreter = module ? *module : (struct module){0};
}

bool python_has_code_at(const struct backtrace_frame *frame)
{
    return frame->call.pc > interpreter.start && frame->call.pc <= interpreter.end;
}

/* Checks that the word is readable, because other threads can free thread states at any moment. */
static uint64_t checked_word(uint64_t base, int32_t offset)
{
    return base && readable_at(base + (uint64_t)offset) ? memory_word(NULL, base, offset) : 0;
}

/* Takes the newest match. An older state with this pthread_t is of a thread that exists only in a fork's parent. */
static uint64_t own_state_in(const struct layout *layout, uint64_t interp, size_t *steps)
{
    for (uint64_t state = checked_word(interp, layout->interp_threads); state && ++*steps < MOST_STATES;
         state = checked_word(state, layout->tstate_next))
        if (checked_word(state, layout->tstate_pthread) == pthread_self() &&
            checked_word(state, layout->tstate_interp) == interp)
            return state;
    return 0;
}

/* Skips a state without frames, which may have been made for a thread that has not started yet. */
static uint64_t search_own_state(const struct layout *layout)
{
    size_t steps = 0;
    for (uint64_t interp = checked_word(runtime.interpreters, 0); interp && steps++ < MOST_STATES;
         interp = checked_word(interp, layout->interp_next)) {
        uint64_t state = own_state_in(layout, interp, &steps);
        if (checked_word(state, layout->tstate_frame)) return state;
    }
    return 0;
}

static bool enters_interpreter(const struct backtrace *natives)
{
    for (size_t i = 0; i < natives->count; i++)
        if (python_has_code_at(&natives->frames[i])) return true;
    return false;
}

static uint64_t own_state(const struct backtrace *natives)
{
    /* The main thread frees the states of daemon threads as they run on. */
    if (!python_is_initialized() && syscall(SYS_gettid) != getpid()) return 0;
    if (this_threads_state) {
        uint64_t state = (uintptr_t)this_threads_state(); /* stale if another thread has deleted it */
        return memory_word(NULL, state, runtime.layout.tstate_pthread) == pthread_self() ? state : 0;
    }
    if (own_state_run != run_number) python_own_state = 0; /* it may have been freed while the agent was stopped */
    own_state_run = run_number;
    if (!python_own_state && enters_interpreter(natives)) python_own_state = search_own_state(&runtime.layout);
    return python_own_state;
}

/* Older markers have higher addresses, so the search resumes at `*depth`. The outermost frame's end is unknown. */
static uint32_t depth_of_marker(const struct backtrace *natives, size_t *depth, uint64_t marker)
{
    while (*depth > 1 && natives->frames[*depth - 2].sp <= marker) --*depth;
    return *depth > 1 && natives->frames[*depth - 1].sp <= marker ? (uint32_t)*depth : 0;
}

/* Fills `fresh`, innermost first. Returns the flag that says why the walk ended early, or 0. */
static uint32_t read_frames(uint64_t state, const struct backtrace *natives, size_t *count)
{
    const struct layout *layout = &runtime.layout;
    struct frame_walk walk;
    if (natives->in_signal || !frame_walk_begin(&walk, layout, NULL, state)) return SNAPSHOT_FRAMES_BROKEN;
    for (size_t depth = natives->count; *count < MOST_ENTRIES;) {
        struct snapshot_entry entry;
        enum walk_step step = frame_walk_next(&walk, layout, NULL, &entry);
        if (step == WALK_DONE) return 0;
        if (step == WALK_BROKEN) return SNAPSHOT_FRAMES_BROKEN;
        if (step == WALK_SKIPPED) continue;
        uint32_t value =
            entry.kind == ENTRY_MARKER ? depth_of_marker(natives, &depth, entry.value) : codes_id(layout, entry.value);
        fresh[(*count)++] = (struct heap_python){0, value, entry.instruction, entry.kind};
    }
    return SNAPSHOT_FRAMES_CUT;
}

/* The newest interpreter is at the head of the list. */
static void look_for_subinterpreters(uint64_t state)
{
    uint64_t newest = *(const uint64_t *)runtime.interpreters;
    if (newest == only_interpreter) return;
    if (newest != memory_word(NULL, state, runtime.layout.tstate_interp) ||
        checked_word(newest, runtime.layout.interp_next))
        shared_body()->has_subinterpreters |= python_is_initialized() != 0;
    else
        only_interpreter = newest;
}

uint64_t python_walk(const struct backtrace *natives, uint32_t *flags)
{
    uint64_t state = own_state(natives), hash = 0;
    size_t count = 0;
    if (state && !shared_body()->has_subinterpreters) look_for_subinterpreters(state);
    if (state) *flags |= SNAPSHOT_PYTHON_THREAD | read_frames(state, natives, &count);
    for (const struct heap_python *node = fresh; node < fresh + count; node++)
        hash = hash_mix(hash + node->kind + 1, (uint64_t)node->value << 32 | (uint32_t)node->instruction);
    fresh_count = count;
    return hash;
}

bool python_intern(uint32_t *node)
{
    *node = 0;
    for (size_t i = 0; i < fresh_count; i++) {
        struct heap_python key = fresh[fresh_count - 1 - i];
        key.caller = *node;
        if (!last[i].id || memcmp(&key, &last[i].node, sizeof key) != 0)
            last[i] = (struct known_node){key, records_intern(HEAP_PYTHON, &key, sizeof key, sizeof key)};
        *node = last[i].id;
        if (!*node) return false;
    }
    return true;
}
