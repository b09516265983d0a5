#include "capture/family.h"

#include <sys/param.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/self.h"
#include "util/alloc.h"

#define SEARCH_GAP (2 * MILLISECOND)
/* After this a zombie's id may be a new child's. */
#define ZOMBIE_MEMORY SECOND

enum {
    MOST_DEPARTED_STACKS = 1024
};

void family_deinit(struct family *family)
{
    VEC_EACH (target, &family->targets) target_destroy(*target);
    VEC_FREE(&family->targets);
    map_deinit(&family->by_pid);
    map_deinit(&family->zombies);
    map_deinit(&family->departed_stacks);
    process_scan_deinit(&family->scan);
}

static struct target *add(struct family *family, pid_t pid, pid_t parent, bool newborn)
{
    struct target *target = target_create(pid, family_find(family, parent), newborn, family->stream);
    VEC_PUSH(&family->targets, target);
    map_put_pointer(&family->by_pid, (uint64_t)pid, target);
    return target;
}

struct target *family_add(struct family *family, pid_t pid, pid_t parent, bool newborn)
{
    if (!parent) family->lacks_child_lists = !proc_lists_children();
    struct target *target = add(family, pid, parent, newborn);
    return target->seems_gone ? NULL : target;
}

struct target *family_add_fork(struct family *family, pid_t pid, pid_t parent)
{
    return add(family, pid, parent, true);
}

struct target *family_find(const struct family *family, pid_t pid)
{
    return map_get_pointer(&family->by_pid, (uint64_t)pid);
}

static bool is_reaped_by_followed(const struct family *family, const struct target *target)
{
    return family_find(family, target->cpu.reaper) || (family->is_subreaper && target->pid != target->root);
}

static void forget(struct family *family, struct target *target)
{
    cpu_totals_depart(&family->cpu, target, is_reaped_by_followed(family, target));
    if (family->seeks_orphans && target->main_stack_start)
        map_put(&family->departed_stacks, target->main_stack_start, (uintptr_t)target->root);
    map_remove(&family->by_pid, (uint64_t)target->pid);
    target_destroy(target);
}

void family_remove(struct family *family, struct target *target)
{
    size_t kept = 0;
    VEC_EACH (each, &family->targets)
        if (*each != target) family->targets.items[kept++] = *each;
    family->targets.count = kept;
    forget(family, target);
}

static bool ran_since(const struct target *target, int64_t time)
{
    VEC_EACH (thread, &target->activity.threads)
        if ((*thread)->last_ran >= time) return true;
    return false;
}

static bool follows_children(const struct family *family, const struct target *target)
{
    return family->subprocesses || (!target->runtimes.count && !target->refused);
}

/* The time of a zombie from before the recording is not the recording's, once its parent has reaped it. */
static void note_zombie(struct family *family, pid_t pid, const struct process_stat *stat)
{
    clockid_t clock;
    int64_t cpu;
    map_put(&family->zombies, (uint64_t)pid, 1);
    if (!family->last_search && clock_getcpuclockid(pid, &clock) == 0 && clock_read(clock, &cpu))
        family->cpu.trees_at_start += cpu + stat->reaped_cpu;
}

/* pyprof can be a child of the process that it attaches to. Returns NULL if nothing was added. */
static struct target *adopt(struct family *family, pid_t pid, pid_t parent)
{
    struct process_stat stat;
    if (family_find(family, pid) || map_get(&family->zombies, (uint64_t)pid) || pid == getpid() || pid == getppid() ||
        !proc_read_stat(pid, &stat))
        return NULL;
    /* Its stack is its parent's, and a set-uid program that it executed during a stop would lose its privileges. */
    if (stat.is_fork && family->last_search && proc_shares_memory(pid, stat.parent)) {
        map_remove(&family->scan.known, (uint64_t)pid);
        family->scan.is_settled = false;
        return NULL;
    }
    if (stat.is_zombie) {
        note_zombie(family, pid, &stat);
        return NULL;
    }
    struct target *target = add(family, pid, parent, family->last_search != 0);
    target->has_stale_code = !stat.is_fork;
    return target;
}

/* Only a thread that has run can have a new child. */
static void adopt_children(struct family *family, const struct target *target)
{
    pid_list children = {0};
    VEC_EACH (thread, &target->activity.threads)
        if ((*thread)->last_ran >= family->last_search) proc_children(target->pid, (*thread)->task.tid, &children);
    VEC_EACH (child, &children) adopt(family, *child, target->pid);
    VEC_FREE(&children);
}

/* The root that an orphan descends from, or 0. Until it calls exec, its stack starts where its parent's did. */
static pid_t root_of_orphan(const struct family *family, const struct process_stat *stat)
{
    if (family->is_subreaper) return stat->parent == getpid() ? family->launched : 0;
    if (!family->seeks_orphans || !stat->is_fork || !stat->stack_start) return 0;
    pid_t root = (pid_t)map_get(&family->departed_stacks, stat->stack_start);
    VEC_EACH (target, &family->targets)
        if ((*target)->main_stack_start == stat->stack_start) root = (*target)->root;
    /* A root that was itself forked shares that with its siblings, whose orphans are strangers. */
    struct process_stat of_root;
    if (root && proc_read_stat(root, &of_root) && proc_main_stack_start(of_root.parent) == stat->stack_start) return 0;
    return root && proc_main_stack_start(stat->parent) != stat->stack_start ? root : 0;
}

static bool adopt_if_related(struct family *family, pid_t pid, const struct process_stat *stat)
{
    const struct target *parent = family_find(family, stat->parent);
    if (parent) return follows_children(family, parent) && adopt(family, pid, parent->pid);
    pid_t root = root_of_orphan(family, stat);
    struct target *orphan = root ? adopt(family, pid, root) : NULL;
    if (orphan) orphan->root = root;
    return orphan != NULL;
}

void family_scan(struct family *family)
{
    struct found {
        pid_t pid;
        struct process_stat stat;
    } each;
    VEC(struct found) strangers = {0};
    pid_list pids = {0};
    bool is_first = !family->scan.known.count;
    process_scan_run(&family->scan, &pids);
    if (is_first && !family->lacks_child_lists) pids.count = 0; /* those lists have told of the old ones */
    VEC_EACH (pid, &pids) {
        each.pid = *pid;
        if (!family_find(family, *pid) && proc_read_stat(*pid, &each.stat)) VEC_PUSH(&strangers, each);
    }
    for (bool grew = true; grew;) { /* a child's id can be lower than its parent's */
        grew = false;
        VEC_EACH (stranger, &strangers) grew |= adopt_if_related(family, stranger->pid, &stranger->stat);
    }
    if (family->departed_stacks.count > MOST_DEPARTED_STACKS) map_clear(&family->departed_stacks);
    VEC_FREE(&strangers);
    VEC_FREE(&pids);
}

/* The mappings come first where a thread is likely to be running, so that the hook can sample it at once. */
static bool update_target(const struct family *family, struct target *target, int64_t now, bool wakers_too)
{
    bool is_likely_running = !target->next_maps_check || ran_since(target, family->last_update);
    if (is_likely_running) target_check_maps(target, now);
    if (is_likely_running && target->runtimes.count) target->activity.hook = family->hook;
    bool lives = activity_update(&target->activity, now, wakers_too, family->stream);
    target->activity.hook = (struct runner_hook){0};
    if (lives && !is_likely_running && ran_since(target, now)) target_check_maps(target, now);
    if (lives && !target->maps.mappings.count) target_read_maps(target); /* through a thread, if the leader has ended */
    return lives;
}

void family_update(struct family *family, int64_t now, bool wakers_too)
{
    bool searching = now - family->last_search >= SEARCH_GAP;
    if (now - family->zombies_seen_at > ZOMBIE_MEMORY || !family->last_search) {
        map_clear(&family->zombies);
        family->zombies_seen_at = now;
    }
    if (!family->last_search && family->lacks_child_lists) map_clear(&family->scan.known);
    if ((family->seeks_orphans || family->lacks_child_lists) &&
        (!family->last_search || process_scan_is_due(&family->scan, now)))
        family_scan(family);

    VEC(struct target *) ended = {0};
    size_t kept = 0;
    for (size_t i = 0; i < family->targets.count; i++) { /* the list grows meanwhile */
        struct target *target = family->targets.items[i];
        if (!update_target(family, target, now, wakers_too)) {
            VEC_PUSH(&ended, target);
            continue;
        }
        family->targets.items[kept++] = target;
        cpu_totals_count(&family->cpu, target);
        if (searching && !family->lacks_child_lists && follows_children(family, target)) adopt_children(family, target);
    }
    family->targets.count = kept;
    while (ended.count) forget(family, ended.items[--ended.count]); /* a child while its parent is still known */
    VEC_FREE(&ended);
    family->last_update = now;
    if (searching) family->last_search = now;
}

static int64_t sum_trees(struct family *family)
{
    int64_t sum = family->cpu.departed_trees + (family->is_subreaper ? self_reaped_cpu() : 0);
    VEC_EACH (target, &family->targets) {
        int64_t tree = cpu_totals_read_tree(&family->cpu, *target);
        if (tree < 0 && !is_reaped_by_followed(family, *target)) tree = (*target)->cpu.counted + (*target)->cpu.reaped;
        sum += MAX(tree, 0);
    }
    return sum;
}

void family_restart(struct family *family, int64_t now)
{
    family->last_search = 0;
    family->cpu = (struct cpu_totals){0};
    family_update(family, now, false);
    family->cpu.departed_trees = 0;
    int64_t trees = sum_trees(family);
    family->cpu = (struct cpu_totals){.trees_at_start = family->cpu.trees_at_start + trees};
    VEC_EACH (target, &family->targets) activity_clear_ledgers(&(*target)->activity);
}

struct cpu_split family_read_cpu(struct family *family)
{
    int64_t trees = sum_trees(family);
    family->cpu.trees = family->subprocesses ? trees : 0; /* else they hold children that are left out */
    return cpu_totals_split(&family->cpu);
}
