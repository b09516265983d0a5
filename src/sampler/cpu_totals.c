#include "sampler/cpu_totals.h"

#include "util/alloc.h"
#include "util/macros.h"

#define NOTABLE_WORK (20 * MILLISECOND)

static bool runs_python(const struct target *target)
{
    return target->runtimes.count && !target->has_stale_code;
}

static void count_up_to(struct cpu_totals *totals, struct target *target, int64_t clock)
{
    if (clock <= target->cpu.counted) return;
    *(runs_python(target) ? &totals->python : &totals->other) += clock - target->cpu.counted;
    target->cpu.counted = clock;
    if (clock - target->cpu.clock_when_busy < NOTABLE_WORK) return;
    target->cpu.clock_when_busy = clock;
    target->cpu.busy_at = clock_now();
}

void cpu_totals_count(struct cpu_totals *totals, struct target *target)
{
    count_up_to(totals, target, target->activity.cpu);
}

int64_t cpu_totals_read_tree(struct cpu_totals *totals, struct target *target)
{
    int64_t clock;
    struct process_info info;
    if (!activity_read_clock(&target->activity, &clock)) return -1;
    count_up_to(totals, target, clock);
    if (clock != target->cpu.read_at &&
        process_read_info(target->pid, &info)) { /* a process that has not run cannot have reaped a child */
        target->cpu.reaped = info.reaped_cpu;
        target->cpu.reaper = info.parent;
        target->cpu.read_at = clock;
    }
    return target->cpu.counted + target->cpu.reaped;
}

static int64_t unseen_time(const struct cpu_totals *totals)
{
    return MAX(totals->trees - totals->trees_at_start - totals->python - totals->other, 0);
}

static int64_t unseen_time_of_others(const struct cpu_totals *totals)
{
    int64_t fresh = MAX(unseen_time(totals) - totals->divided, 0);
    return totals->divided_to_others + (int64_t)((double)fresh * totals->share_of_others);
}

static void note_ended_child(struct cpu_totals *totals, bool is_other)
{
    totals->share_of_others =
        EXCHANGE(totals->has_seen_an_end, true) ? (totals->share_of_others + is_other) / 2 : is_other;
    totals->divided_to_others = unseen_time_of_others(totals);
    totals->divided = MAX(totals->divided, unseen_time(totals));
}

void cpu_totals_add_ended(struct cpu_totals *totals, struct target *target, bool is_reaped_by_followed)
{
    cpu_totals_count(totals, target);
    if (is_reaped_by_followed) {
        note_ended_child(totals, !runs_python(target));
    } else {
        cpu_totals_read_tree(totals, target);
        totals->ended_trees += target->cpu.counted + target->cpu.reaped;
    }
}

struct cpu_split cpu_totals_split(const struct cpu_totals *totals)
{
    int64_t unseen = unseen_time(totals), of_others = MIN(unseen_time_of_others(totals), unseen);
    return (struct cpu_split){totals->python + unseen - of_others, totals->other + of_others, unseen - of_others};
}
