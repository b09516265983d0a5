#include "cpython/tasks.h"

#include <inttypes.h>
#include <string.h>

#include "cpython/awaits.h"
#include "cpython/dict.h"
#include "util/alloc.h"

enum {
    /* A busy task can loop in step with the readings, and then several of them are inconsistent in the same way. */
    AGREEING_READINGS = 10,
    MOST_READINGS = 16,
};

struct task_finder {
    struct task_registry registry;
    void (*refresh)(struct memory *memory);
    struct python_stack reading;
    uint64_t loop, loop_thread; /* the last one asked about, within one call */
};

struct candidate {
    struct async_task task;
    uint64_t coroutine;
    int readings_needed;
    bool gone;
};

struct task_finder *task_finder_create(void)
{
    return alloc_zeroed(1, sizeof(struct task_finder));
}

void task_finder_destroy(struct task_finder *finder)
{
    task_registry_deinit(&finder->registry);
    python_stack_deinit(&finder->reading);
    free(finder);
}

void task_finder_refresh_with(struct task_finder *finder, void (*refresh)(struct memory *memory))
{
    finder->refresh = refresh;
}

bool tasks_supported(const struct layout *layout)
{
    return layout->await_style != AWAIT_UNSUPPORTED;
}

/* A task that was given no name may hold only its number. */
static void append_name(struct object_reader reader, uint64_t object, byte_buffer *name)
{
    if (object_append_name(reader, object, OBJECT_LONGEST_NAME, name)) return;
    uint64_t number = object_unsigned(reader, object);
    AUTO_FREE char *text = number ? alloc_printf("Task-%" PRIu64, number) : alloc_string("?");
    bytes_put(name, text, strlen(text));
}

static uint64_t thread_of_loop(struct task_finder *finder, struct object_reader reader, uint64_t loop)
{
    if (EXCHANGE(finder->loop, loop) != loop)
        finder->loop_thread = object_unsigned(reader, dict_get_attribute(reader, loop, "_thread_id"));
    return finder->loop_thread;
}

static struct candidate unlisted_tasks(void)
{
    static const char name[] = "[_asyncio publishes no offsets]";
    struct candidate candidate = {.task = {.address = TASKS_UNLISTED, .chain.flags = SNAPSHOT_FRAMES_BROKEN}};
    bytes_put(&candidate.task.name, name, strlen(name));
    return candidate;
}

/* The first reading alone decides whether a task counts, so that reading it again adds no weight to it. */
static struct candidate read_first(struct task_finder *finder, struct object_reader reader, uint64_t address)
{
    if (address == TASKS_UNLISTED && finder->registry.lacks_offsets) return unlisted_tasks();
    struct task_parts parts = task_registry_parts(&finder->registry, reader, address);
    struct candidate candidate = {.task.address = address, .coroutine = parts.coroutine};
    enum await_outcome outcome = awaits_read(reader, parts.coroutine, &candidate.task.chain);
    candidate.gone = outcome == AWAITS_RUNNING || outcome == AWAITS_NOTHING;
    if (candidate.gone) return candidate;
    candidate.readings_needed = AGREEING_READINGS - (outcome == AWAITS_SUSPENDED);
    candidate.task.pthread = thread_of_loop(finder, reader, parts.loop);
    append_name(reader, parts.name, &candidate.task.name);
    return candidate;
}

static bool is_same_chain(const struct python_stack *a, const struct python_stack *b)
{
    size_t count = a->entries.count;
    return count == b->entries.count && a->flags == b->flags &&
           memcmp(a->entries.items, b->entries.items, count * sizeof *a->entries.items) == 0 &&
           memcmp(a->addresses.items, b->addresses.items, count * sizeof *a->addresses.items) == 0;
}

static void read_again(struct task_finder *finder, struct object_reader reader, struct candidate *candidate)
{
    struct python_stack *chain = &candidate->task.chain, *reading = &finder->reading;
    enum await_outcome outcome = awaits_read(reader, candidate->coroutine, reading);
    bool suspended = outcome == AWAITS_SUSPENDED;
    /* Before 3.12, throw() takes a chain apart while it looks suspended, and the thread may be preempted there. */
    if (suspended && candidate->readings_needed == AGREEING_READINGS / 2)
        suspended = !task_registry_is_current(&finder->registry, reader, candidate->task.address);
    if (suspended && is_same_chain(chain, reading)) {
        candidate->readings_needed--;
        return;
    }
    candidate->readings_needed = AGREEING_READINGS - suspended;
    /* With another function at its root, the coroutine has ended and its address is in use again. */
    candidate->gone = outcome == AWAITS_NOTHING ||
                      (reading->entries.count && VEC_LAST(&reading->entries).value != VEC_LAST(&chain->entries).value);
    if (suspended) *chain = EXCHANGE(*reading, *chain);
}

/* Only the task's own coroutine is certain. */
static void mark_unstable(struct python_stack *chain)
{
    chain->entries.items[0] = VEC_LAST(&chain->entries);
    chain->addresses.items[0] = VEC_LAST(&chain->addresses);
    chain->entries.count = chain->addresses.count = 1;
    chain->flags = SNAPSHOT_UNSTABLE;
}

static void free_task(struct async_task *task)
{
    VEC_FREE(&task->name);
    python_stack_deinit(&task->chain);
}

/* Returns whether there was any candidate that can still get enough agreeing readings. */
static bool read_all_again(struct task_finder *finder, struct object_reader reader, struct candidate *candidates,
                           size_t count, int readings_left)
{
    bool any = false;
    for (struct candidate *each = candidates; each < candidates + count; each++) {
        if (each->gone || !each->readings_needed || each->readings_needed > readings_left) continue;
        if (!EXCHANGE(any, true) && finder->refresh) finder->refresh(reader.memory);
        read_again(finder, reader, each);
    }
    return any;
}

void task_finder_read(struct task_finder *finder, struct object_reader reader, const uint64_t *addresses, size_t count,
                      task_list *tasks)
{
    task_list_free(tasks);
    if (!count) return;
    finder->loop = finder->loop_thread = 0;
    AUTO_FREE struct candidate *candidates = alloc_zeroed(count, sizeof *candidates);
    for (size_t i = 0; i < count; i++) candidates[i] = read_first(finder, reader, addresses[i]);
    for (int left = MOST_READINGS - 1; read_all_again(finder, reader, candidates, count, left);) left--;
    for (struct candidate *each = candidates; each < candidates + count; each++) {
        if (each->gone) {
            free_task(&each->task);
            continue;
        }
        if (each->readings_needed) mark_unstable(&each->task.chain);
        VEC_PUSH(tasks, each->task);
    }
}

void task_finder_locate(struct task_finder *finder, const struct runtime *runtime, struct memory *memory,
                        address_list *addresses)
{
    addresses->count = 0;
    if (tasks_supported(&runtime->layout)) task_registry_list(&finder->registry, runtime, memory, addresses);
}

bool task_finder_list(struct task_finder *finder, const struct runtime *runtime, struct memory *memory,
                      task_list *tasks)
{
    address_list addresses = {0};
    task_finder_locate(finder, runtime, memory, &addresses);
    task_finder_read(finder, (struct object_reader){&runtime->layout, memory}, addresses.items, addresses.count, tasks);
    VEC_FREE(&addresses);
    return tasks_supported(&runtime->layout);
}

void task_list_free(task_list *tasks)
{
    VEC_EACH (task, tasks) free_task(task);
    VEC_FREE(tasks);
}
