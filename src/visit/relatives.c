#include "visit/relatives.h"

#include <sys/param.h>

#include "os/access.h"
#include "os/clock.h"
#include "os/proc.h"

/* A process that has only just started may still be a launcher, or be loading its interpreter. */
#define INTERPRETER_PATIENCE (700 * MILLISECOND)
/* For a safe moment. Once the measurement has begun it is the short one, as forks wait at the door meanwhile. */
#define LONG_PATIENCE (5 * SECOND)
#define SHORT_PATIENCE (500 * MILLISECOND)
#define SEARCH_GAP (200 * MILLISECOND)

enum {
    MOST_RELATIVES = 4096,
    LOOKS_FOR_INTERPRETER = 10, /* at a newcomer, one each search */
    DONE_WITH = UINT16_MAX,
};

struct search {
    struct relatives *relatives;
    struct visit *visit;
    bool is_first;
    unsigned interpreters;
};

/* An exec makes it another. */
static uint64_t key_of(pid_t pid)
{
    return map_hash(&pid, sizeof pid, proc_main_stack_start(pid));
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
    int64_t patience = search->is_first ? first_patience(search->relatives->duration) : SHORT_PATIENCE;
    if (found == RUNTIME_REFUSED || !visit_enter(search->visit, pid, &interpreter, patience, &error)) {
        if (pid != search->relatives->root && key_of(pid) != key) return false; /* it was on its way out */
        search->visit->options.complain(pid, error.message);
        search->visit->refusals++;
    }
    search->interpreters++;
    return true;
}

/* A newcomer is passed over once: it may be a fork that is on its way to the door. */
static bool consider(struct search *search, pid_t pid)
{
    if (visit_has(search->visit, pid)) {
        search->interpreters++;
        return true;
    }
    uint64_t key = key_of(pid);
    uintptr_t looks = map_get(&search->relatives->known, key);
    if (looks > LOOKS_FOR_INTERPRETER) return false;
    bool has_interpreter = (looks || search->is_first) && enter(search, pid, key);
    map_put(&search->relatives->known, key, has_interpreter ? DONE_WITH : search->is_first ? 1 : looks + 1);
    return has_interpreter;
}

static void walk(struct search *search)
{
    pid_list queue = {0};
    VEC_PUSH(&queue, search->relatives->root);
    for (size_t i = 0; i < queue.count && i < MOST_RELATIVES; i++) {
        pid_t pid = queue.items[i];
        if (pid == getpid()) continue;
        size_t count = queue.count;
        proc_all_children(pid, &queue); /* first, as those that it forks once entered come to the door */
        visit_answer_door(search->visit);
        if (consider(search, pid) && !search->visit->options.subprocesses) queue.count = count;
    }
    VEC_FREE(&queue);
    search->relatives->next_search = clock_now() + SEARCH_GAP;
}

bool relatives_enter(struct relatives *relatives, struct visit *visit, struct error *error)
{
    if (!access_check(&relatives->root, error)) return false;
    struct search search = {relatives, visit, .is_first = true};
    for (int64_t deadline = clock_now() + INTERPRETER_PATIENCE; clock_now() < deadline; usleep(20000)) {
        walk(&search);
        if (search.interpreters) return true;
    }
    return access_explain_no_python(relatives->root, error);
}

void relatives_catch_up(struct relatives *relatives, struct visit *visit)
{
    if (clock_now() >= relatives->next_search) walk(&(struct search){relatives, visit, .is_first = false});
}

void relatives_deinit(struct relatives *relatives)
{
    map_deinit(&relatives->known);
}
