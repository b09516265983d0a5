/* The asyncio tasks that are suspended, with what each awaits. The target may run meanwhile. */
#pragma once

#include "cpython/objects.h"
#include "cpython/stack.h"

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

/* Replaces `tasks`, for every interpreter. Returns false, with none, for a version that is too old: before 3.8. */
bool task_finder_list(struct task_finder *finder, const struct runtime *runtime, struct memory *memory,
                      task_list *tasks);
void task_list_free(task_list *tasks);
