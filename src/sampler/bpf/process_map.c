#include "sampler/bpf/process_map.h"

#include <bpf/bpf.h>

#include "platform/clock.h"
#include "util/alloc.h"
#include "util/macros.h"

/* After an exec the interpreter is loaded within milliseconds, and no sample can be taken until it is found. */
#define FIRST_CHECK_GAP (250 * MICROSECOND)
#define RECENT_FOR (500 * MILLISECOND)
#define REVIEW_GAP (500 * MILLISECOND)

void process_map_deinit(struct process_map *processes)
{
    map_deinit(&processes->published);
    VEC_FREE(&processes->recent_execs);
}

static uint64_t hash_runtimes(const struct target *target)
{
    uint64_t hash = target->runtimes.count ? target->loader.loads << 1 : 0;
    VEC_EACH (each, &target->runtimes) hash = map_hash(&each->runtime.interpreters, sizeof(uint64_t), hash);
    return hash | 1;
}

/* A process that the program has dropped stays dropped: its id may be another's by now. */
static void publish(struct process_map *processes, const struct target *target)
{
    uint64_t published = map_get(&processes->published, (uint64_t)target->pid), hash = hash_runtimes(target);
    if (published == hash) return;
    struct bpf_process process = {.loader = target->loader,
                                  .runtime_count = (uint32_t)MIN(target->runtimes.count, BPF_MOST_RUNTIMES)};
    for (size_t i = 0; i < process.runtime_count; i++) process.runtimes[i] = target->runtimes.items[i].runtime;
    bpf_map_update_elem(processes->map, &target->pid, &process, published ? BPF_EXIST : BPF_ANY);
    map_put(&processes->published, (uint64_t)target->pid, hash);
}

static void unpublish(struct process_map *processes, pid_t pid)
{
    bpf_map_delete_elem(processes->map, &pid);
    map_remove(&processes->published, (uint64_t)pid);
}

static void take_fork(struct process_map *processes, const struct bpf_event *event)
{
    if (!process_tree_find(processes->tree, event->pid))
        process_tree_add(processes->tree, event->pid, event->tid, true);
    const struct target *child = process_tree_find(processes->tree, event->pid); /* even if it has ended */
    /* If the parent's interpreter was found only after the fork, the hashes differ, and the child is published anew. */
    map_put(&processes->published, (uint64_t)event->pid, event->runtime ? hash_runtimes(child) : 1);
}

static void take_exec(struct process_map *processes, struct target *target, int64_t cpu)
{
    VEC_EACH (thread, &target->activity.threads)
        if ((*thread)->task.tid != target->pid) (*thread)->state = OS_THREAD_DEAD;
    map_put(&processes->published, (uint64_t)target->pid, 1);
    target->activity.cpu = MAX(target->activity.cpu, cpu);
    cpu_totals_count(&processes->tree->cpu, target); /* as the old program's */
    target->has_stale_code = true;
    target_read_maps(target);

    VEC_PUSH(&processes->recent_execs, (struct recent_exec){.pid = target->pid, .since = clock_now()});
}

static void take_thread_exit(struct target *target, pid_t tid)
{
    struct thread *thread = activity_thread(&target->activity, tid);
    if (thread) thread->state = OS_THREAD_DEAD;
}

void process_map_take(struct process_map *processes, const struct bpf_event *event)
{
    struct target *target = process_tree_find(processes->tree, event->pid);
    if (event->type == EVENT_FORK) take_fork(processes, event);
    if (event->type == EVENT_PROCESS_EXIT) unpublish(processes, event->pid);
    if (!target) return;
    switch (event->type) {
    case EVENT_EXEC: take_exec(processes, target, event->value); break;
    case EVENT_MAPS: target_read_maps(target); break;
    case EVENT_TITLE: target_check_title(target, clock_now()); break;
    case EVENT_THREAD_EXIT: take_thread_exit(target, event->tid); break;
    case EVENT_PROCESS_EXIT:
        target->activity.cpu = MAX(target->activity.cpu, event->value);
        process_tree_remove(processes->tree, target);
        break;
    default: break;
    }
}

static int64_t check_recent_execs(struct process_map *processes, int64_t now)
{
    int64_t next = INT64_MAX;
    size_t kept = 0;
    VEC_EACH (exec, &processes->recent_execs) {
        struct target *target = process_tree_find(processes->tree, exec->pid);
        if (!target || now - exec->since > RECENT_FOR) continue;
        if (now >= exec->next_check) {
            target_check_maps(target, now);
            exec->next_check = now + MAX(FIRST_CHECK_GAP, (now - exec->since) / (target->runtimes.count ? 2 : 8));
        }
        next = MIN(next, exec->next_check);
        processes->recent_execs.items[kept++] = *exec;
    }
    processes->recent_execs.count = kept;
    return next;
}

/* For what no event shows: code replaced without the loader, and a process that ended just as it was published. */
static void review(struct process_map *processes, int64_t now)
{
    for (size_t i = processes->tree->targets.count; i--;) {
        struct target *target = processes->tree->targets.items[i];
        int64_t cpu = target->activity.cpu;
        if (activity_read_clock(&target->activity, &target->activity.cpu)) {
            if (target->activity.cpu != cpu) target_check_maps(target, now);
        } else if (EXCHANGE(target->seems_gone, true)) { /* its last events have had time to arrive */
            process_tree_remove(processes->tree, target);
        }
    }
    processes->next_review = now + REVIEW_GAP;
}

/* The program misses the end of a process that was published too late, and would follow the next to get its id. */
static void unpublish_ended(struct process_map *processes)
{
    if (processes->published.count == processes->tree->targets.count) return;
    VEC(pid_t) ended = {0};
    MAP_EACH (slot, &processes->published)
        if (!process_tree_find(processes->tree, (pid_t)slot->key)) VEC_PUSH(&ended, (pid_t)slot->key);
    VEC_EACH (pid, &ended) unpublish(processes, *pid);
    VEC_FREE(&ended);
}

int64_t process_map_update(struct process_map *processes, int64_t now)
{
    int64_t next = check_recent_execs(processes, now);
    if (now >= processes->next_review) review(processes, now);
    VEC_EACH (target, &processes->tree->targets) {
        publish(processes, *target);
        activity_remove_dead(&(*target)->activity, processes->tree->stream);
    }
    unpublish_ended(processes);
    return MIN(next, processes->next_review);
}
