#include "inject/descendants.h"

#include <unistd.h>

#include "platform/access.h"
#include "platform/clock.h"
#include "platform/process.h"
#include "util/macros.h"

/* A process that has only just started may still be a launcher, or be loading its interpreter. */
#define INTERPRETER_TIMEOUT (700 * MILLISECOND)
/* How long to wait for a safe point. The short one holds during the measurement, as forked children wait meanwhile. */
#define LONG_TIMEOUT (5 * SECOND)
#define SHORT_TIMEOUT (500 * MILLISECOND)
#define SEARCH_PERIOD (200 * MILLISECOND)

enum {
    MOST_CHECKS = 10, /* how many searches check a new process for an interpreter */
    NO_MORE_CHECKS = UINT16_MAX,
};

struct search {
    struct descendants *descendants;
    struct injector *injector;
    bool is_first;
    unsigned interpreters;
};

/* After an exec, a process has another key. */
static uint64_t key_of(pid_t pid)
{
    return map_hash(&pid, sizeof pid, process_stack_start(pid));
}

static int64_t first_timeout(int64_t duration)
{
    return duration ? MIN(LONG_TIMEOUT, SHORT_TIMEOUT + duration) : LONG_TIMEOUT;
}

/* Returns whether it has an interpreter. */
static bool try_inject(struct search *search, pid_t pid, uint64_t key)
{
    struct interpreter interpreter;
    struct error error;
    enum runtime_search found = interpreter_find(&interpreter, pid, 0, &error);
    if (found == RUNTIME_ABSENT) return false;
    int64_t timeout = search->is_first ? first_timeout(search->descendants->duration) : SHORT_TIMEOUT;
    if (found == RUNTIME_REFUSED || !injector_inject(search->injector, pid, &interpreter, timeout, &error)) {
        if (pid != search->descendants->root && key_of(pid) != key) return false; /* it has ended or called exec */
        search->injector->options.report_error(pid, error.message);
        search->injector->refusals++;
    }
    search->interpreters++;
    return true;
}

/* Skips a new process once: a forked child connects to the agent socket by itself. */
static bool consider(struct search *search, pid_t pid)
{
    if (injector_has(search->injector, pid)) {
        search->interpreters++;
        return true;
    }
    uint64_t key = key_of(pid);
    uintptr_t checks = map_get(&search->descendants->checks, key);
    if (checks > MOST_CHECKS) return false;
    bool has_interpreter = (checks || search->is_first) && try_inject(search, pid, key);
    map_put(&search->descendants->checks, key, has_interpreter ? NO_MORE_CHECKS : search->is_first ? 1 : checks + 1);
    return has_interpreter;
}

/* The walk has listed its children already: those that it forks after the injection connect by themselves. */
static bool visit_process(void *context, pid_t pid)
{
    struct search *search = context;
    injector_serve_socket(search->injector);
    return !consider(search, pid) || search->injector->options.subprocesses;
}

static void walk(struct search *search)
{
    process_walk(search->descendants->root, visit_process, search);
    search->descendants->next_search = clock_now() + SEARCH_PERIOD;
}

bool descendants_inject(struct descendants *descendants, struct injector *injector, struct error *error)
{
    if (!access_check(&descendants->root, error)) return false;
    struct search search = {descendants, injector, .is_first = true};
    for (int64_t deadline = clock_now() + INTERPRETER_TIMEOUT; clock_now() < deadline; usleep(20000)) {
        walk(&search);
        if (search.interpreters) return true;
    }
    return access_explain_no_python(descendants->root, error);
}

void descendants_catch_up(struct descendants *descendants, struct injector *injector)
{
    if (clock_now() >= descendants->next_search) walk(&(struct search){descendants, injector, .is_first = false});
}

void descendants_deinit(struct descendants *descendants)
{
    map_deinit(&descendants->checks);
}
