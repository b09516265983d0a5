/* The asyncio tasks that are suspended, with what each awaits. The target may run meanwhile. */
#pragma once

#include "cpython/stack.h"
#include "cpython/task_registry.h"

struct async_task {
    uint64_t address;
    uint64_t pthread; /* of the thread that runs its loop; 0 if that is not known */
    byte_buffer name;
    /* Its await chain: frames only, innermost first. The flags say if it was cut, or changed while it was read. */
    struct python_stack chain;
};

typedef VEC(struct async_task) task_list;

/* Remembers where one runtime keeps its tasks. */
struct task_finder;

struct task_finder *task_finder_create(void);
void task_finder_destroy(struct task_finder *finder);

/* False for a version that is too old: before 3.8. */
bool tasks_supported(const struct layout *layout);

/*
 * A task is read until several readings agree, which proves nothing if they come from a cache. Where `memory` is one,
 * give the finder the function that empties it.
 */
void task_finder_refresh_with(struct task_finder *finder, void (*refresh)(struct memory *memory));

/* Replaces `tasks`, for every interpreter. Returns false, with none, unless tasks_supported(). */
bool task_finder_list(struct task_finder *finder, const struct runtime *runtime, struct memory *memory,
                      task_list *tasks);

/* The same in two steps: list the addresses of all tasks, then read the suspended tasks at some of them. */
void task_finder_locate(struct task_finder *finder, const struct runtime *runtime, struct memory *memory,
                        address_list *addresses);
void task_finder_read(struct task_finder *finder, struct object_reader reader, const uint64_t *addresses, size_t count,
                      task_list *tasks);

void task_list_free(task_list *tasks);
