#include "sampler/naming.h"

#include <string.h>

#include "cpython/thread_names.h"
#include "platform/clock.h"
#include "platform/linux/proc.h"
#include "util/alloc.h"
#include "util/macros.h"

static bool append_python_name(struct copier *copier, const struct thread *thread, byte_buffer *name)
{
    struct target_runtime *runtime = copier->runtime;
    if (!runtime) return false;
    struct object_reader reader = {&runtime->runtime.layout, page_cache_begin(&copier->pages, thread->task.tid, NULL)};
    if (runtime->named_interp != copier->python.tstate.interp || !runtime->name_registry) {
        runtime->named_interp = copier->python.tstate.interp;
        runtime->name_registry = thread_names_registry(reader, runtime->named_interp);
    }
    return runtime->name_registry &&
           thread_names_append(reader, runtime->name_registry, copier->python.tstate.pthread, name);
}

/* A thread that was never named has the name of its process, which says nothing. */
static bool append_kernel_name(const struct thread *thread, byte_buffer *name)
{
    AUTO_FREE char *own = proc_read(thread->task.tid, "comm", NULL);
    AUTO_FREE char *inherited = proc_read(thread->task.pid, "comm", NULL);
    if (!own || !inherited || strcmp(own, inherited) == 0) return false;
    for (const char *byte = own; byte[0] && byte[1]; byte++) VEC_PUSH(name, (uint8_t)*byte); /* less the newline */
    return true;
}

void naming_update(struct copier *copier, struct target *target, struct thread *thread, int64_t now)
{
    thread->naming_put_off = now < thread->next_naming;
    if (thread->naming_put_off) return;
    thread->naming_gap = MIN(2 * thread->naming_gap + MILLISECOND, SECOND);
    thread->next_naming = now + thread->naming_gap;

    byte_buffer *name = &copier->name;
    name->count = 0;
    /* A thread leaves the threading module before it ends, and keeps the name that it had. */
    if (!append_python_name(copier, thread, name) && (thread->name_hash || !append_kernel_name(thread, name))) return;
    uint64_t hash = map_hash(name->items, name->count, 0);
    if (EXCHANGE(thread->name_hash, hash) == hash) return;
    struct record_task task = {target->pid, thread->task.tid};
    STREAM_WRITE(target->stream, RECORD_NAME, STREAM_PART(task), {name->items, name->count});
}
