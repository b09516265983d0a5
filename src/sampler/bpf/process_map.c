#include "sampler/bpf/process_map.h"

#include <bpf/bpf.h>

#include "platform/clock.h"
#include "util/alloc.h"
#include "util/macros.h"

/* After an exec the interpreter is loaded within milliseconds, and no sample can be taken until it is found. */
#define FIRST_LOOK_GAP (250 * MICROSECOND)
#define YOUNG_FOR (500 * MILLISECOND)
#define REVIEW_GAP (500 * MILLISECOND)

void process_map_deinit(struct process_map *processes)
{
    map_deinit(&processes->told);
    VEC_FREE(&processes->young);
}

static uint64_t hash_runtimes(const struct target *target)
{
    uint64_t hash = target->runtimes.count ? target->loader.loads << 1 : 0;
    VEC_EACH (each, &target->runtimes) hash = map_hash(&each->runtime.interpreters, sizeof(uint64_t), hash);
    return hash | 1;
}

/* A process that the program has dropped stays dropped: its id may be another's by now. */
static void tell(struct process_map *processes, const struct target *target)
{
    uint64_t told = map_get(&processes->told, (uint64_t)target->pid), hash = hash_runtimes(target);
    if (told == hash) return;
    struct bpf_process process = {.loader = target->loader,
                                  .runtime_count = (uint32_t)MIN(target->runtimes.count, BPF_MOST_RUNTIMES)};
    for (size_t i = 0; i < process.runtime_count; i++) process.runtimes[i] = target->runtimes.items[i].runtime;
    bpf_map_update_elem(processes->map, &target->pid, &process, told ? BPF_EXIST : BPF_ANY);
    map_put(&processes->told, (uint64_t)target->pid, hash);
}

static void withdraw(struct process_map *processes, pid_t pid)
{
    bpf_map_delete_elem(processes->map, &pid);
    map_remove(&processes->told, (uint64_t)pid);
}

static void take_fork(struct process_map *processes, const struct bpf_event *event)
{
    if (!process_tree_find(processes->tree, event->pid))
        process_tree_add(processes->tree, event->pid, event->tid, true);
    const struct target *child = process_tree_find(processes->tree, event->pid); /* even if it has ended */
    /* If the parent's interpreter was found only after the fork, this differs from the child's, which is then told. */
    map_put(&processes->told, (uint64_t)event->pid, event->runtime ? hash_runtimes(child) : 1);
}

static void take_exec(struct process_map *processes, struct target *target, int64_t cpu)
{
    VEC_EACH (thread, &target->activity.threads)
        if ((*thread)->task.tid != target->pid) (*thread)->state = OS_THREAD_DEAD;
    map_put(&processes->told, (uint64_t)target->pid, 1);
    target->activity.cpu = MAX(target->activity.cpu, cpu);
    cpu_totals_count(&processes->tree->cpu, target); /* as the old program's */
    target->has_stale_code = true;
    target_read_maps(target);

    VEC_PUSH(&processes->young, (struct young_program){.pid = target->pid, .since = clock_now()});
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
    if (event->type == EVENT_PROCESS_EXIT) withdraw(processes, event->pid);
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

static int64_t look_at_the_young(struct process_map *processes, int64_t now)
{
    int64_t next = INT64_MAX;
    size_t kept = 0;
    VEC_EACH (young, &processes->young) {
        struct target *target = process_tree_find(processes->tree, young->pid);
        if (!target || now - young->since > YOUNG_FOR) continue;
        if (now >= young->next_look) {
            target_check_maps(target, now);
            young->next_look = now + MAX(FIRST_LOOK_GAP, (now - young->since) / (target->runtimes.count ? 2 : 8));
        }
        next = MIN(next, young->next_look);
        processes->young.items[kept++] = *young;
    }
    processes->young.count = kept;
    return next;
}

/* For what no event tells: code replaced without the loader, and a process that ended as it was entered. */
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

/* The program misses the end of a process that was entered too late, and would follow a stranger that gets its id. */
static void withdraw_the_departed(struct process_map *processes)
{
    if (processes->told.count == processes->tree->targets.count) return;
    VEC(pid_t) departed = {0};
    MAP_EACH (slot, &processes->told)
        if (!process_tree_find(processes->tree, (pid_t)slot->key)) VEC_PUSH(&departed, (pid_t)slot->key);
    VEC_EACH (pid, &departed) withdraw(processes, *pid);
    VEC_FREE(&departed);
}

int64_t process_map_update(struct process_map *processes, int64_t now)
{
    int64_t next = look_at_the_young(processes, now);
    if (now >= processes->next_review) review(processes, now);
    VEC_EACH (target, &processes->tree->targets) {
        tell(processes, *target);
        activity_remove_dead(&(*target)->activity, processes->tree->stream);
    }
    withdraw_the_departed(processes);
    return MIN(next, processes->next_review);
}
