/*
 * Where asyncio keeps its tasks, and where a task keeps its parts.
 *
 * The struct of the C task is in no header and changes with most releases. From 3.14 the target publishes its offsets.
 * Before that they are learnt: the coroutine, the name and the context follow each other, and a context is known by its
 * type.
 */
#pragma once

#include "cpython/task_offsets.h"
#include "pyprof/runtime.h"
#include "util/map.h"

/* In a list of tasks, this stands for all those that could not be listed. */
enum {
    TASKS_UNLISTED = 1
};

typedef VEC(uint64_t) address_list;

/* For one runtime. All zeros is the initial state. */
struct task_registry {
    struct map weak_sets;        /* by interpreter */
    struct map current_tasks;    /* likewise: a dict from each loop to the task that it runs */
    struct task_offsets offsets; /* each is 0 until it is known */
    bool lacks_offsets;          /* _asyncio is in use, and they were not found */
};

struct task_parts {
    uint64_t coroutine, name, loop;
};

void task_registry_deinit(struct task_registry *registry);

/* Replaces `tasks` with those of every interpreter, in order of address. Some may have ended, or be garbage by now. */
void task_registry_list(struct task_registry *registry, const struct runtime *runtime, struct memory *memory,
                        address_list *tasks);
/* Whether a loop is running the task. From 3.14 on, this is known only for tasks written in Python. */
bool task_registry_is_current(const struct task_registry *registry, struct object_reader reader, uint64_t task);
/* A part that cannot be found is 0. */
struct task_parts task_registry_parts(struct task_registry *registry, struct object_reader reader, uint64_t task);
