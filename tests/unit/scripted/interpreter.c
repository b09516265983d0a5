/*
 * Stands in for binary/, cpython/ and the reading of memory, since a scripted process has neither files nor memory. A
 * thread's stack is one frame. The address of its code, and that code's key, is the pointer to the function's name.
 */
#include <string.h>

#include "cpython/code.h"
#include "cpython/stack.h"
#include "cpython/tasks.h"
#include "cpython/thread_names.h"
#include "machine.h"
#include "platform/remote_memory.h"
#include "sampler/loader.h"
#include "sampler/task_poller.h"

size_t remote_read(process_id pid, uint64_t address, void *buffer, size_t size)
{
    (void)pid, (void)address, (void)buffer, (void)size;
    return 0;
}

size_t remote_read_ranges(process_id pid, const struct remote_range *ranges, size_t count)
{
    (void)pid, (void)ranges, (void)count;
    return 0;
}

/* A file is only its path. */
struct binary *binary_open(process_id pid, const struct mapping *mapping)
{
    (void)pid;
    return (struct binary *)mapping->path;
}

void binary_close(struct binary *file)
{
    (void)file;
}

struct mapping_stamp binary_stamp(process_id pid, const struct mapping *mapping)
{
    (void)pid;
    return mapping->stamp;
}

bool binary_bias(const struct binary *file, const struct mapping *mapping, uint64_t *bias)
{
    (void)file;
    *bias = mapping->start;
    return true;
}

bool loader_find(struct loader *loader, struct binary *file, uint64_t bias)
{
    (void)loader, (void)file, (void)bias;
    return false;
}

struct load_counts loader_read_counts(const struct loader *loader, process_id pid)
{
    (void)loader, (void)pid;
    return (struct load_counts){0};
}

enum runtime_search runtime_find_live(struct runtime *runtime, struct binary *file, uint64_t bias, bool hidden_too,
                                      process_id pid, struct error *error)
{
    (void)hidden_too, (void)pid;
    *runtime = (struct runtime){.interpreters = bias};
    if (strcmp((const char *)file, "python") == 0) return RUNTIME_FOUND;
    if (strcmp((const char *)file, "old-python") != 0) return RUNTIME_ABSENT;
    error_set(error, "too old");
    return RUNTIME_REFUSED;
}

/* After an exec, nothing is found through the old program's runtime. */
bool python_stack_copy(struct python_stack *stack, const struct runtime *runtime, struct tstate_index *index,
                       struct memory *memory, struct thread_key key)
{
    (void)index, (void)memory;
    python_stack_clear(stack);
    const struct machine_thread *thread = machine_thread(key.tid);
    if (!thread || machine->processes[thread->pid].address != runtime->interpreters) return false;
    VEC_PUSH(&stack->entries, (struct snapshot_entry){.value = (uintptr_t)thread->function});
    stack->flags =
        SNAPSHOT_PYTHON_THREAD | SNAPSHOT_GC_IDLE | (thread->phase == PHASE_RUNNING ? SNAPSHOT_HOLDS_GIL : 0);
    stack->tstate = (struct tstate){.interp = runtime->interpreters, .pthread = (uint64_t)key.tid};
    return true;
}

void python_stack_clear(struct python_stack *stack)
{
    stack->entries.count = stack->flags = 0;
}

void python_stack_deinit(struct python_stack *stack)
{
    VEC_FREE(&stack->entries);
}

void tstate_index_deinit(struct tstate_index *index)
{
    (void)index;
}

bool tstate_gil_contains(const struct runtime *runtime, struct memory *memory, const struct tstate *state,
                         uint64_t address)
{
    (void)runtime, (void)memory, (void)state, (void)address;
    return false;
}

uint64_t code_copy(struct object_reader reader, uint64_t address, byte_buffer *copy)
{
    (void)reader;
    copy->count = 0;
    return address;
}

uint64_t code_identity(struct object_reader reader, uint64_t address)
{
    (void)reader;
    return address;
}

uint64_t thread_names_registry(struct object_reader reader, uint64_t interp)
{
    (void)reader;
    return interp;
}

bool thread_names_append(struct object_reader reader, uint64_t registry, uint64_t pthread, byte_buffer *name)
{
    (void)reader, (void)registry;
    const char *text = machine->threads[pthread].python_name;
    for (const char *byte = text; byte && *byte; byte++) VEC_PUSH(name, (uint8_t)*byte);
    return text != NULL;
}

bool tasks_supported(const struct layout *layout)
{
    (void)layout;
    return false;
}

struct task_poller *task_poller_create(const struct engine_context *context)
{
    (void)context;
    machine_abort("scripts have no asyncio tasks");
}

int64_t task_poller_step(struct task_poller *poller, int64_t now)
{
    (void)poller;
    return now;
}

void task_poller_destroy(struct task_poller *poller)
{
    (void)poller;
}
