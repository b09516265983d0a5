#include "inject/descendants.h"

#include <unistd.h>

#include "platform/access.h"
#include "platform/clock.h"
#include "platform/process.h"
#include "util/macros.h"

/* A process that has only just started may still be a launcher, or be loading its interpreter. */
#define INTERPRETER_PATIENCE (700 * MILLISECOND)
/* For a safe moment. Once the measurement has begun it is the short one, as forks wait at the door meanwhile. */
#define LONG_PATIENCE (5 * SECOND)
#define SHORT_PATIENCE (500 * MILLISECOND)
#define SEARCH_GAP (200 * MILLISECOND)

enum {
    LOOKS_FOR_INTERPRETER = 10, /* at a newcomer, one each search */
    DONE_WITH = UINT16_MAX,
};

struct search {
    struct descendants *descendants;
    struct injector *injector;
    bool is_first;
    unsigned interpreters;
};

/* An exec makes it another. */
static uint64_t key_of(pid_t pid)
{
    return map_hash(&pid, sizeof pid, process_stack_start(pid));
}

static int64_t first_patience(int64_t duration)
{
    return duration ? MIN(LONG_PATIENCE, SHORT_PATIENCE + duration) : LONG_PATIENCE;
}

/* Returns whether it has an interpreter. */
static bool enter(struct search *search, pid_t pid, uint64_t key)
{
    struct interpreter interpreter;
    struct error error;
    enum runtime_search found = interpreter_find(&interpreter, pid, 0, &error);
    if (found == RUNTIME_ABSENT) return false;
    int64_t patience = search->is_first ? first_patience(search->descendants->duration) : SHORT_PATIENCE;
    if (found == RUNTIME_REFUSED || !injector_inject(search->injector, pid, &interpreter, patience, &error)) {
        if (pid != search->descendants->root && key_of(pid) != key) return false; /* it was on its way out */
        search->injector->options.report_error(pid, error.message);
        search->injector->refusals++;
    }
    search->interpreters++;
    return true;
}

/* A newcomer is passed over once: it may be a fork that is on its way to the door. */
static bool consider(struct search *search, pid_t pid)
{
    if (injector_has(search->injector, pid)) {
        search->interpreters++;
        return true;
    }
    uint64_t key = key_of(pid);
    uintptr_t looks = map_get(&search->descendants->known, key);
    if (looks > LOOKS_FOR_INTERPRETER) return false;
    bool has_interpreter = (looks || search->is_first) && enter(search, pid, key);
    map_put(&search->descendants->known, key, has_interpreter ? DONE_WITH : search->is_first ? 1 : looks + 1);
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
    search->descendants->next_search = clock_now() + SEARCH_GAP;
}

bool descendants_inject(struct descendants *descendants, struct injector *injector, struct error *error)
{
    if (!access_check(&descendants->root, error)) return false;
    struct search search = {descendants, injector, .is_first = true};
    for (int64_t deadline = clock_now() + INTERPRETER_PATIENCE; clock_now() < deadline; usleep(20000)) {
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
    map_deinit(&descendants->known);
}
