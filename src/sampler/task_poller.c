/*
 * A tick lists the tasks and then reads them a batch at a time, so that the thread sampler gets its turn in between.
 * With many tasks a tick outlasts the period. There are then fewer, and each weighs as much as those it stands for.
 */
#include "sampler/task_poller.h"

#include "arch/cpu.h"
#include "cpython/tasks.h"
#include "platform/clock.h"
#include "sampler/code_sender.h"
#include "sampler/sample_timer.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    BATCH = 16,
    REST_PER_WORK = 3
};
/* A late tick's weight makes up for at most this much delay. The rest of a longer one is left out. */
#define LONGEST_DELAY (100 * MILLISECOND)

/* One runtime of one process. Targets come and go between steps, so no pointer to one is kept. */
struct source {
    process_id pid;
    uint64_t interpreters;
    struct task_finder *finder;
    address_list addresses;
    size_t done;
    bool listed; /* in this tick */
};

struct task_poller {
    struct engine_context context;
    struct page_cache pages;
    struct code_sender code;
    VEC(struct source) sources;
    size_t current; /* the source at which the tick stands; past the last between ticks */
    task_list tasks;
    entry_list entries;

    struct sample_timer timer;
    int64_t tick_time, rest_until;
    struct sample_weights weights; /* of each task in this tick */
};

struct task_poller *task_poller_create(const struct engine_context *context)
{
    struct task_poller *poller = alloc_zeroed(1, sizeof *poller);
    *poller = (struct task_poller){.context = *context, .tick_time = clock_now()};
    sample_timer_init(&poller->timer, context->options->rate, poller->tick_time);
    page_cache_init(&poller->pages);
    return poller;
}

static void free_source(struct source *source)
{
    task_finder_destroy(source->finder);
    VEC_FREE(&source->addresses);
}

void task_poller_destroy(struct task_poller *poller)
{
    VEC_EACH (source, &poller->sources) free_source(source);
    VEC_FREE(&poller->sources);
    VEC_FREE(&poller->entries);
    task_list_free(&poller->tasks);
    code_sender_deinit(&poller->code);
    page_cache_deinit(&poller->pages);
    free(poller);
}

static void add_source(struct task_poller *poller, process_id pid, const struct runtime *runtime)
{
    VEC_EACH (source, &poller->sources)
        if (source->pid == pid && source->interpreters == runtime->interpreters) return;
    VEC_PUSH(&poller->sources,
             (struct source){.pid = pid, .interpreters = runtime->interpreters, .finder = task_finder_create()});
    task_finder_refresh_with(VEC_LAST(&poller->sources).finder, page_cache_refresh);
}

static void update_sources(struct task_poller *poller)
{
    const struct process_tree *tree = poller->context.tree;
    size_t kept = 0;
    VEC_EACH (source, &poller->sources) {
        source->listed = false;
        if (target_find_runtime(process_tree_find(tree, source->pid), source->interpreters))
            poller->sources.items[kept++] = *source;
        else
            free_source(source);
    }
    poller->sources.count = kept;
    VEC_EACH (target, &tree->targets)
        VEC_EACH (each, &(*target)->runtimes) add_source(poller, (*target)->pid, &each->runtime);
}

static void begin_tick(struct task_poller *poller, int64_t now)
{
    int64_t unexplained = MAX(now - MAX(poller->timer.next, poller->rest_until) - LONGEST_DELAY, 0);
    int64_t missed = sample_timer_advance(&poller->timer, now);
    poller->weights = (struct sample_weights){.samples = (uint64_t)(1 + missed - unexplained / poller->timer.period),
                                              .wall = (uint64_t)(now - poller->tick_time - unexplained)};
    poller->tick_time = now;
    update_sources(poller);
    poller->current = 0;
}

/* The main thread, if the loop's is not known. */
static process_id tid_of(const struct target *target, struct memory *memory, uint64_t pthread)
{
    process_id inner = pthread ? MEMORY_FIELD(int32_t, memory, pthread, cpu_pthread_tid_offset) : 0;
    if (!target->activity.process.has_inner_ids) return activity_thread(&target->activity, inner) ? inner : target->pid;
    VEC_EACH (thread, &target->activity.threads)
        if ((*thread)->inner_tid == inner) return (*thread)->task.tid;
    return target->pid;
}

/* Tasks mostly share their code, so the frames of a whole batch are translated at once. */
static void send_tasks(struct task_poller *poller, struct target *target, struct object_reader reader)
{
    poller->entries.count = 0;
    VEC_EACH (task, &poller->tasks)
        VEC_EACH (entry, &task->chain.entries) VEC_PUSH(&poller->entries, *entry);
    code_sender_translate(&poller->code, target, reader, &poller->entries);

    const struct snapshot_entry *entries = poller->entries.items;
    VEC_EACH (task, &poller->tasks) {
        size_t count = task->chain.entries.count;
        struct record_async_task record = {{target->pid, tid_of(target, reader.memory, task->pthread)},
                                           poller->tick_time,
                                           poller->weights,
                                           task->chain.flags,
                                           (uint32_t)count};
        if (!STREAM_WRITE(target->stream, RECORD_TASK, STREAM_PART(record), {entries, count * sizeof *entries},
                          {task->name.items, task->name.count}))
            poller->context.counts->overflowed++;
        entries += count;
    }
}

/* The main thread may have ended before the others, and its memory with it. */
static thread_id live_tid(const struct target *target)
{
    VEC_EACH (thread, &target->activity.threads)
        if ((*thread)->state != OS_THREAD_DEAD) return (*thread)->task.tid;
    return target->pid;
}

/* Returns whether the source has more for this tick. */
static bool read_batch(struct task_poller *poller, struct source *source)
{
    struct target *target = process_tree_find(poller->context.tree, source->pid);
    const struct runtime *runtime = target_find_runtime(target, source->interpreters);
    if (!runtime) return false;
    if (!stream_has_room(target->stream)) {
        poller->context.counts->overflowed++;
        return false;
    }
    struct object_reader reader = {&runtime->layout, page_cache_begin(&poller->pages, live_tid(target), NULL)};
    if (!EXCHANGE(source->listed, true)) {
        task_finder_locate(source->finder, runtime, reader.memory, &source->addresses);
        source->done = 0;
    }
    size_t count = MIN(source->addresses.count - source->done, BATCH);
    if (!count) return false;
    task_finder_read(source->finder, reader, source->addresses.items + source->done, count, &poller->tasks);
    send_tasks(poller, target, reader);
    source->done += count;
    return source->done < source->addresses.count;
}

static int64_t due_time(const struct task_poller *poller)
{
    return poller->current < poller->sources.count ? poller->rest_until : MAX(poller->rest_until, poller->timer.next);
}

int64_t task_poller_step(struct task_poller *poller, int64_t now)
{
    if (now < due_time(poller)) return due_time(poller);
    /* By our own CPU clock, so that time spent waiting for a CPU does not lengthen the rest. */
    int64_t before = os_thread_own_cpu();
    if (poller->current == poller->sources.count) begin_tick(poller, now);
    if (poller->sources.count && !read_batch(poller, &poller->sources.items[poller->current])) poller->current++;
    poller->rest_until = now + (1 + REST_PER_WORK) * (os_thread_own_cpu() - before);
    return due_time(poller);
}
