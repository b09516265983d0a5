#include "tools/calls/watch.h"

#include "cpython/thread_names.h"
#include "platform/clock.h"
#include "platform/thread.h"
#include "pyprof/calls.h"
#include "util/macros.h"

enum {
    ROUND = 50 * MILLISECOND,
    IDLE_PARTS = 50, /* rounds take at most 2% of a CPU */
    QUIET = 10 * MILLISECOND,
};

struct look {
    struct watch *watch;
    const struct agent_process *agent;
    struct object_reader reader;
    struct profile *profile;
    int64_t now;
};

void watch_deinit(struct watch *watch)
{
    VEC_FREE(&watch->threads);
    tstate_index_deinit(&watch->tstates);
}

static bool find_tstate(const struct look *look, uint64_t pthread, struct tstate *tstate)
{
    struct tstate found[TSTATES_PER_THREAD];
    size_t count = tstate_index_find(&look->watch->tstates, &look->agent->runtime, look->reader.memory,
                                     (struct thread_key){.pthread = pthread}, found);
    if (count) *tstate = found[0];
    return count != 0;
}

static void learn_name(const struct look *look, struct watched_thread *thread, const struct calls_thread *readings)
{
    struct tstate tstate;
    thread->looks++;
    if (thread->name || !IS_POWER_OF_TWO(thread->looks)) return; /* ever less often: it may never get a name */
    if (!find_tstate(look, readings->pthread, &tstate) || tstate.tid != readings->tid) return;
    uint64_t registry = thread_names_registry(look->reader, tstate.interp);
    byte_buffer name = {0};
    if (registry && thread_names_append(look->reader, registry, readings->pthread, &name))
        thread->name = profile_text(look->profile, name.items, name.count);
    VEC_FREE(&name);
}

static void read_cpu(const struct look *look, struct watched_thread *thread, int32_t tid)
{
    struct os_thread task;
    struct thread_usage usage;
    os_thread_init(&task, look->agent->pid, tid);
    if (os_thread_read_usage(&task, &usage)) {
        thread->tid = tid;
        thread->cpu = (uint64_t)usage.cpu;
    }
    os_thread_deinit(&task);
}

static bool is_displaced(const struct look *look, uint64_t pthread)
{
    const struct calls_body *body = look->agent->body;
    struct tstate tstate;
    if (!body->hook || !find_tstate(look, pthread, &tstate)) return false;
    uint64_t function = memory_word(look->reader.memory, tstate.address, look->reader.layout->tstate_profile);
    return function && function != body->hook;
}

static void look_at(const struct look *look, struct watched_thread *thread, struct calls_thread readings)
{
    if (!readings.node) return;
    if (!readings.shared) learn_name(look, thread, &readings);
    if (readings.wall > (uint64_t)(look->now - QUIET)) return;
    read_cpu(look, thread, readings.tid);
    look->watch->displaced |= is_displaced(look, readings.pthread);
}

void watch_look(struct watch *watch, const struct agent_process *agent, struct page_cache *pages,
                struct profile *profile, bool thorough)
{
    const struct calls_body *body = agent->body;
    struct look look = {
        watch, agent, {&agent->runtime.layout, page_cache_begin(pages, agent->pid, NULL)}, profile, clock_now()};
    bool round = thorough || look.now >= watch->next_round;
    size_t first = round ? 0 : watch->threads.count, count = body->thread_count;
    while (watch->threads.count < MIN(count, CALLS_MOST_THREADS)) VEC_PUSH(&watch->threads, (struct watched_thread){0});
    if (agent->ended) return;

    int64_t cpu = os_thread_own_cpu();
    for (size_t i = first; i < watch->threads.count; i++) look_at(&look, &watch->threads.items[i], body->threads[i]);
    if (round) watch->next_round = look.now + MAX(ROUND, (os_thread_own_cpu() - cpu) * IDLE_PARTS);
}
