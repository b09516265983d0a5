#include "sampler/naming.h"

#include "cpython/thread_names.h"
#include "platform/clock.h"
#include "util/alloc.h"
#include "util/macros.h"

void naming_deinit(struct naming *naming)
{
    VEC_FREE(&naming->name);
}

static bool read_python_name(struct naming *naming, struct memory *memory, struct target_runtime *runtime,
                             const struct tstate *tstate)
{
    struct object_reader reader = {&runtime->runtime.layout, memory};
    if (EXCHANGE(runtime->named_interp, tstate->interp) != tstate->interp || !runtime->name_registry)
        runtime->name_registry = thread_names_registry(reader, tstate->interp);
    naming->name.count = 0;
    return runtime->name_registry &&
           thread_names_append(reader, runtime->name_registry, tstate->pthread, &naming->name);
}

static bool find_python_name(struct naming *naming, thread_id tid, struct target_runtime *runtime,
                             const struct tstate *tstate)
{
    struct page_cache *kept = naming->kept_pages;
    if (kept && runtime->named_interp != tstate->interp) page_cache_begin(kept, tid, NULL);
    return (kept && read_python_name(naming, &kept->memory, runtime, tstate)) ||
           read_python_name(naming, page_cache_begin(naming->pages, tid, NULL), runtime, tstate);
}

static bool find_system_name(struct naming *naming, const struct thread *thread)
{
    AUTO_FREE char *name = os_thread_read_name(&thread->task);
    naming->name.count = 0;
    for (const char *byte = name; byte && *byte; byte++) VEC_PUSH(&naming->name, (uint8_t)*byte);
    return name != NULL;
}

void naming_update(struct naming *naming, struct target *target, struct thread *thread, struct target_runtime *runtime,
                   const struct tstate *tstate, int64_t now)
{
    thread->naming_put_off = now < thread->next_naming;
    if (thread->naming_put_off) return;
    thread->naming_gap = MIN(2 * thread->naming_gap + MILLISECOND, SECOND);
    thread->next_naming = now + thread->naming_gap;

    bool has_python_name = runtime && find_python_name(naming, thread->task.tid, runtime, tstate);
    /* A thread leaves the threading module before it ends, and keeps the name that it had. */
    if (!has_python_name && (thread->name_hash || !find_system_name(naming, thread))) return;
    const byte_buffer *name = &naming->name;
    uint64_t hash = map_hash(name->items, name->count, 0);
    if (EXCHANGE(thread->name_hash, hash) == hash) return;
    struct record_task task = {target->pid, thread->task.tid};
    STREAM_WRITE(target->stream, RECORD_NAME, STREAM_PART(task), {name->items, name->count});
}
