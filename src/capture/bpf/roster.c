#include "capture/bpf/roster.h"

#include <bpf/bpf.h>
#include <sys/param.h>

#include "os/clock.h"
#include "util/alloc.h"

/* After an exec the interpreter is loaded within milliseconds, and no sample can be taken until it is found. */
#define FIRST_LOOK_GAP (250 * MICROSECOND)
#define YOUNG_FOR (500 * MILLISECOND)
#define REVIEW_GAP (500 * MILLISECOND)

void roster_deinit(struct roster *roster)
{
    map_deinit(&roster->told);
    VEC_FREE(&roster->young);
}

static uint64_t hash_runtimes(const struct target *target)
{
    uint64_t hash = target->runtimes.count ? target->loader.loads << 1 : 0;
    VEC_EACH (each, &target->runtimes) hash = map_hash(&each->runtime.interpreters, sizeof(uint64_t), hash);
    return hash | 1;
}

/* A process that the program has dropped stays dropped: its id may be another's by now. */
static void tell(struct roster *roster, const struct target *target)
{
    uint64_t told = map_get(&roster->told, (uint64_t)target->pid), hash = hash_runtimes(target);
    if (told == hash) return;
    struct bpf_process process = {.loader = target->loader,
                                  .runtime_count = (uint32_t)MIN(target->runtimes.count, BPF_MOST_RUNTIMES)};
    for (size_t i = 0; i < process.runtime_count; i++) process.runtimes[i] = target->runtimes.items[i].runtime;
    bpf_map_update_elem(roster->map, &target->pid, &process, told ? BPF_EXIST : BPF_ANY);
    map_put(&roster->told, (uint64_t)target->pid, hash);
}

static void withdraw(struct roster *roster, pid_t pid)
{
    bpf_map_delete_elem(roster->map, &pid);
    map_remove(&roster->told, (uint64_t)pid);
}

static void take_fork(struct roster *roster, const struct bpf_event *event)
{
    struct target *child = family_find(roster->family, event->pid);
    if (!child) child = family_add_fork(roster->family, event->pid, event->tid);
    /* If the parent's interpreter was found only after the fork, this differs from the child's, which is then told. */
    map_put(&roster->told, (uint64_t)event->pid, event->runtime ? hash_runtimes(child) : 1);
}

static void take_exec(struct roster *roster, struct target *target, int64_t cpu)
{
    VEC_EACH (thread, &target->activity.threads)
        if ((*thread)->task.tid != target->pid) (*thread)->state = TASK_DEAD;
    map_put(&roster->told, (uint64_t)target->pid, 1);
    target->activity.cpu = MAX(target->activity.cpu, cpu);
    cpu_totals_count(&roster->family->cpu, target); /* as the old program's */
    target->has_stale_code = true;
    target_read_maps(target);

    VEC_PUSH(&roster->young, (struct young_program){.pid = target->pid, .since = clock_now()});
}

static void take_thread_exit(struct target *target, pid_t tid)
{
    struct thread *thread = activity_thread(&target->activity, tid);
    if (thread) thread->state = TASK_DEAD;
}

void roster_take(struct roster *roster, const struct bpf_event *event)
{
    struct target *target = family_find(roster->family, event->pid);
    if (event->type == EVENT_FORK) take_fork(roster, event);
    if (event->type == EVENT_PROCESS_EXIT) withdraw(roster, event->pid);
    if (!target) return;
    switch (event->type) {
    case EVENT_EXEC: take_exec(roster, target, event->value); break;
    case EVENT_MAPS: target_read_maps(target); break;
    case EVENT_TITLE: target_check_title(target, clock_now()); break;
    case EVENT_THREAD_EXIT: take_thread_exit(target, event->tid); break;
    case EVENT_PROCESS_EXIT:
        target->activity.cpu = MAX(target->activity.cpu, event->value);
        family_remove(roster->family, target);
        break;
    default: break;
    }
}

static int64_t look_at_the_young(struct roster *roster, int64_t now)
{
    int64_t next = INT64_MAX;
    size_t kept = 0;
    VEC_EACH (young, &roster->young) {
        struct target *target = family_find(roster->family, young->pid);
        if (!target || now - young->since > YOUNG_FOR) continue;
        if (now >= young->next_look) {
            target_check_maps(target, now);
            young->next_look = now + MAX(FIRST_LOOK_GAP, (now - young->since) / (target->runtimes.count ? 2 : 8));
        }
        next = MIN(next, young->next_look);
        roster->young.items[kept++] = *young;
    }
    roster->young.count = kept;
    return next;
}

/* For what no event tells: code replaced without the loader, and a process that ended as it was entered. */
static void review(struct roster *roster, int64_t now)
{
    for (size_t i = roster->family->targets.count; i--;) {
        struct target *target = roster->family->targets.items[i];
        int64_t cpu = target->activity.cpu;
        if (activity_update_clock(&target->activity)) {
            if (target->activity.cpu != cpu) target_check_maps(target, now);
        } else if (EXCHANGE(target->seems_gone, true)) { /* its last events have had time to arrive */
            family_remove(roster->family, target);
        }
    }
    roster->next_review = now + REVIEW_GAP;
}

/* The program misses the end of a process that was entered too late, and would follow a stranger that gets its id. */
static void withdraw_the_departed(struct roster *roster)
{
    if (roster->told.count == roster->family->targets.count) return;
    VEC(pid_t) departed = {0};
    MAP_EACH (slot, &roster->told)
        if (!family_find(roster->family, (pid_t)slot->key)) VEC_PUSH(&departed, (pid_t)slot->key);
    VEC_EACH (pid, &departed) withdraw(roster, *pid);
    VEC_FREE(&departed);
}

int64_t roster_update(struct roster *roster, int64_t now)
{
    int64_t next = look_at_the_young(roster, now);
    if (now >= roster->next_review) review(roster, now);
    VEC_EACH (target, &roster->family->targets) {
        tell(roster, *target);
        activity_remove_dead(&(*target)->activity, roster->family->stream);
    }
    withdraw_the_departed(roster);
    return MIN(next, roster->next_review);
}
