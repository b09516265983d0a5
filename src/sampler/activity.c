#include "sampler/activity.h"

#include "platform/clock.h"
#include "util/alloc.h"
#include "util/macros.h"

#define HOT_FOR (250 * MILLISECOND)
#define LONGEST_SWEEP_GAP (100 * MILLISECOND)
/* Asking about a thread takes about 1.5 microseconds, so sweeps use 1% of the time, or 10% when they are urgent. */
#define ROUTINE_GAP_PER_THREAD (150 * MICROSECOND)
#define URGENT_GAP_PER_THREAD (15 * MICROSECOND)

static void refresh(struct activity *activity, struct thread *thread, int64_t now, bool in_full)
{
    struct thread_usage usage;
    if (!os_thread_read_usage(&thread->task, &usage)) {
        thread->state = OS_THREAD_DEAD;
        return;
    }
    bool ran = usage.slices != thread->usage.slices || usage.cpu != thread->usage.cpu || usage.untracked;
    /* The counters can fall when a thread that calls exec takes the main thread's place. */
    int64_t used = MAX(usage.cpu - thread->usage.cpu, 0);
    activity->thread_cpu += used;
    cpu_budget_earn(&thread->budget, used, MAX(usage.delay - thread->usage.delay, 0));
    thread->usage = usage;
    if (ran || thread->state == OS_THREAD_RUNNING) {
        thread->moved = true;
        thread->last_ran = now;
    } else if (!in_full) {
        return;
    }
    bool was_running =
        EXCHANGE(thread->state, os_thread_read_state(&thread->task, &thread->processor)) == OS_THREAD_RUNNING;
    bool seemed_off_cpu = was_running && thread->on_cpu != ON_CPU_YES && thread->on_cpu_test.usage.cpu;
    if (thread->state == OS_THREAD_RUNNING || (thread->state == OS_THREAD_BLOCKED && seemed_off_cpu))
        thread->on_cpu = on_cpu_ask(&thread->on_cpu_test, &thread->task, usage, thread->state == OS_THREAD_BLOCKED);
    if (thread->state == OS_THREAD_RUNNING && activity->hook.call)
        activity->hook.call(activity->hook.context, activity->process.pid, thread);
}

void activity_refresh(struct activity *activity, struct thread *thread, int64_t now)
{
    refresh(activity, thread, now, true);
}

static struct thread *add_thread(struct activity *activity, thread_id tid)
{
    struct thread *thread = alloc_zeroed(1, sizeof *thread);
    os_thread_init(&thread->task, activity->process.pid, tid);
    thread->inner_tid = os_process_inner_id(&activity->process, tid);
    thread->moved = true;
    VEC_PUSH(&activity->threads, thread);
    map_put_pointer(&activity->by_tid, (uint64_t)tid, thread);
    return thread;
}

static void destroy_thread(struct thread *thread)
{
    os_thread_deinit(&thread->task);
    VEC_FREE(&thread->pages);
    free(thread);
}

/* Adds the threads that are new. They count as running until they are first asked, which follows at once. */
static void list_threads(struct activity *activity, int64_t now)
{
    pid_list tids = {0};
    process_list_threads(activity->process.pid, &tids);
    VEC_EACH (tid, &tids)
        if (!activity_thread(activity, *tid)) refresh(activity, add_thread(activity, *tid), now, true);
    VEC_FREE(&tids);
}

bool activity_init(struct activity *activity, process_id pid, bool is_new)
{
    *activity = (struct activity){0};
    if (!os_process_init(&activity->process, pid)) return false;
    if (is_new) return true;

    os_process_read_cpu(&activity->process, &activity->cpu);
    list_threads(activity, 0);
    activity_clear_budgets(activity);
    return true;
}

void activity_clear_budgets(struct activity *activity)
{
    VEC_EACH (thread, &activity->threads) (*thread)->budget = (struct cpu_budget){0};
}

void activity_deinit(struct activity *activity)
{
    VEC_EACH (thread, &activity->threads) destroy_thread(*thread);
    VEC_FREE(&activity->threads);
    map_deinit(&activity->by_tid);
    os_process_deinit(&activity->process);
}

static bool is_hot(const struct thread *thread, int64_t now)
{
    return thread->state == OS_THREAD_RUNNING || now - thread->last_ran < HOT_FOR;
}

/* The clock was read before the hot threads, so it can exceed the sum of their times only if another thread ran. */
static void sweep_if_due(struct activity *activity, int64_t now)
{
    int64_t threads = (int64_t)activity->threads.count, gap = now - activity->last_sweep;
    bool is_urgent = activity->cpu - activity->thread_cpu > activity->unexplained;
    if (gap < MIN(threads * (is_urgent ? URGENT_GAP_PER_THREAD : ROUTINE_GAP_PER_THREAD),
                  is_urgent ? INT64_MAX : LONGEST_SWEEP_GAP))
        return;
    VEC_EACH (thread, &activity->threads)
        if (!is_hot(*thread, now)) refresh(activity, *thread, now, false);
    activity->unexplained = activity->cpu - activity->thread_cpu;
    activity->last_sweep = now;
}

bool activity_remove_dead(struct activity *activity, struct stream *stream)
{
    size_t kept = 0;
    VEC_EACH (slot, &activity->threads) {
        struct thread *thread = *slot;
        if (thread->state != OS_THREAD_DEAD) {
            activity->threads.items[kept++] = thread;
            continue;
        }
        struct record_task ended = {activity->process.pid, thread->task.tid};
        STREAM_WRITE(stream, RECORD_EXIT, STREAM_PART(ended));
        map_remove(&activity->by_tid, (uint64_t)thread->task.tid);
        destroy_thread(thread);
    }
    return EXCHANGE(activity->threads.count, kept) != kept;
}

bool activity_read_clock(const struct activity *activity, int64_t *cpu)
{
    return os_process_count_threads(&activity->process) && os_process_read_cpu(&activity->process, cpu);
}

bool activity_update(struct activity *activity, int64_t now, bool wakers_too, struct stream *stream)
{
    size_t count = os_process_count_threads(&activity->process);
    if (!count) return false;
    os_process_read_cpu(&activity->process, &activity->cpu);
    VEC_EACH (thread, &activity->threads)
        if (is_hot(*thread, now)) refresh(activity, *thread, now, wakers_too);
    sweep_if_due(activity, now);

    /* A main thread that has ended stays in the count. Any other thread that is not known may be a new one. */
    size_t expected = activity->threads.count + !activity_thread(activity, activity->process.pid);
    if (activity_remove_dead(activity, stream) || count != expected || !activity->threads.count) {
        list_threads(activity, now);
        activity_remove_dead(activity, stream);
    }
    /* During an exec the old main thread is dead a moment before the calling thread takes its id. */
    return activity->threads.count || count > 1;
}

struct thread *activity_thread(const struct activity *activity, thread_id tid)
{
    return map_get_pointer(&activity->by_tid, (uint64_t)tid);
}

struct thread *activity_adopt(struct activity *activity, thread_id tid)
{
    struct thread *thread = activity_thread(activity, tid);
    return thread ? thread : add_thread(activity, tid);
}

bool activity_has_run(struct thread *thread)
{
    struct thread_usage usage;
    return !os_thread_read_usage(&thread->task, &usage) || usage.slices != thread->usage.slices;
}
