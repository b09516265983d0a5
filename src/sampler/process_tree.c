#include "sampler/process_tree.h"

#include "platform/clock.h"
#include "platform/self.h"
#include "util/alloc.h"
#include "util/macros.h"

#define SEARCH_GAP (2 * MILLISECOND)
/* After this a zombie's id may be a new child's. */
#define REMEMBER_ZOMBIES_FOR SECOND

enum {
    MOST_ENDED_STACKS = 1024
};

void process_tree_deinit(struct process_tree *tree)
{
    VEC_EACH (target, &tree->targets) target_destroy(*target);
    VEC_FREE(&tree->targets);
    map_deinit(&tree->by_pid);
    map_deinit(&tree->zombies);
    map_deinit(&tree->ended_stacks);
    process_scan_deinit(&tree->scan);
}

struct target *process_tree_add(struct process_tree *tree, process_id pid, process_id parent, bool is_new)
{
    if (!parent) tree->lacks_child_lists = !process_can_list_thread_children();
    struct target *target = target_create(pid, process_tree_find(tree, parent), is_new, tree->stream);
    VEC_PUSH(&tree->targets, target);
    map_put_pointer(&tree->by_pid, (uint64_t)pid, target);
    return target->seems_gone ? NULL : target;
}

struct target *process_tree_find(const struct process_tree *tree, process_id pid)
{
    return map_get_pointer(&tree->by_pid, (uint64_t)pid);
}

static bool is_reaped_by_followed(const struct process_tree *tree, const struct target *target)
{
    return process_tree_find(tree, target->cpu.reaper) || (tree->is_subreaper && target->pid != target->root);
}

static void forget(struct process_tree *tree, struct target *target)
{
    cpu_totals_add_ended(&tree->cpu, target, is_reaped_by_followed(tree, target));
    if (tree->seeks_orphans && target->main_stack_start)
        map_put(&tree->ended_stacks, target->main_stack_start, (uintptr_t)target->root);
    map_remove(&tree->by_pid, (uint64_t)target->pid);
    target_destroy(target);
}

void process_tree_remove(struct process_tree *tree, struct target *target)
{
    size_t kept = 0;
    VEC_EACH (each, &tree->targets)
        if (*each != target) tree->targets.items[kept++] = *each;
    tree->targets.count = kept;
    forget(tree, target);
}

static bool ran_since(const struct target *target, int64_t time)
{
    VEC_EACH (thread, &target->activity.threads)
        if ((*thread)->last_ran >= time) return true;
    return false;
}

static bool follows_children(const struct process_tree *tree, const struct target *target)
{
    return tree->subprocesses || (!target->runtimes.count && !target->refused);
}

/* A zombie from before the recording adds its CPU time to its parent's when it is reaped. That time must not count. */
static void note_zombie(struct process_tree *tree, process_id pid, const struct process_info *info)
{
    map_put(&tree->zombies, (uint64_t)pid, 1);
    if (tree->last_search) return;
    CLEANUP(os_process_deinit) struct os_process zombie;
    int64_t cpu;
    if (os_process_init(&zombie, pid) && os_process_read_cpu(&zombie, &cpu))
        tree->cpu.trees_at_start += cpu + info->reaped_cpu;
}

/* pyprof can be a child of the process that it attaches to. Returns NULL if nothing was added. */
static struct target *follow(struct process_tree *tree, process_id pid, process_id parent)
{
    struct process_info info;
    if (process_tree_find(tree, pid) || map_get(&tree->zombies, (uint64_t)pid) || pid == process_own_id() ||
        pid == process_own_parent() || !process_read_info(pid, &info))
        return NULL;
    /* Skip a child of vfork() for now: its stack is its parent's, and a set-uid program that it executed during a
     * stop would lose its privileges. */
    if (info.is_fork && tree->last_search && process_shares_memory(pid, info.parent)) {
        map_remove(&tree->scan.known, (uint64_t)pid);
        tree->scan.is_current = false;
        return NULL;
    }
    if (info.is_zombie) {
        note_zombie(tree, pid, &info);
        return NULL;
    }
    process_tree_add(tree, pid, parent, tree->last_search != 0);
    struct target *target = process_tree_find(tree, pid);
    target->has_stale_code = !info.is_fork;
    return target;
}

/* Only a thread that has run can have a new child. */
static void follow_children(struct process_tree *tree, const struct target *target)
{
    pid_list children = {0};
    VEC_EACH (thread, &target->activity.threads)
        if ((*thread)->last_ran >= tree->last_search)
            process_list_thread_children(target->pid, (*thread)->task.tid, &children);
    VEC_EACH (child, &children) follow(tree, *child, target->pid);
    VEC_FREE(&children);
}

/* The root that an orphan descends from, or 0. Until it calls exec, its stack starts where its parent's did. */
static process_id root_of_orphan(const struct process_tree *tree, const struct process_info *info)
{
    if (tree->is_subreaper) return info->parent == process_own_id() ? tree->launched : 0;
    if (!tree->seeks_orphans || !info->is_fork || !info->stack_start) return 0;
    process_id root = (process_id)map_get(&tree->ended_stacks, info->stack_start);
    VEC_EACH (target, &tree->targets)
        if ((*target)->main_stack_start == info->stack_start) root = (*target)->root;
    /* A root that was itself forked has the same stack start as its siblings, whose orphans are not its descendants. */
    if (root && process_stack_start(process_parent(root)) == info->stack_start) return 0;
    return root && process_stack_start(info->parent) != info->stack_start ? root : 0;
}

static bool follow_if_descendant(struct process_tree *tree, process_id pid, const struct process_info *info)
{
    const struct target *parent = process_tree_find(tree, info->parent);
    if (parent) return follows_children(tree, parent) && follow(tree, pid, parent->pid);
    process_id root = root_of_orphan(tree, info);
    struct target *orphan = root ? follow(tree, pid, root) : NULL;
    if (orphan) orphan->root = root;
    return orphan != NULL;
}

void process_tree_scan(struct process_tree *tree)
{
    struct found {
        process_id pid;
        struct process_info info;
    } each;
    VEC(struct found) candidates = {0};
    pid_list pids = {0};
    bool is_first = !tree->scan.known.count;
    process_scan_run(&tree->scan, &pids);
    if (is_first && !tree->lacks_child_lists) pids.count = 0; /* the lists of children have shown those */
    VEC_EACH (pid, &pids) {
        each.pid = *pid;
        if (!process_tree_find(tree, *pid) && process_read_info(*pid, &each.info)) VEC_PUSH(&candidates, each);
    }
    for (bool grew = true; grew;) { /* a child's id can be lower than its parent's */
        grew = false;
        VEC_EACH (candidate, &candidates) grew |= follow_if_descendant(tree, candidate->pid, &candidate->info);
    }
    if (tree->ended_stacks.count > MOST_ENDED_STACKS) map_clear(&tree->ended_stacks);
    VEC_FREE(&candidates);
    VEC_FREE(&pids);
}

/* The mappings come first where a thread is likely to be running, so that the hook can sample it at once. */
static bool update_target(const struct process_tree *tree, struct target *target, int64_t now, bool wakers_too)
{
    bool is_likely_running = !target->next_maps_check || ran_since(target, tree->last_update);
    if (is_likely_running) target_check_maps(target, now);
    if (is_likely_running && target->runtimes.count) target->activity.hook = tree->hook;
    bool lives = activity_update(&target->activity, now, wakers_too, tree->stream);
    target->activity.hook = (struct runner_hook){0};
    if (lives && !is_likely_running && ran_since(target, now)) target_check_maps(target, now);
    if (lives && !target->maps.mappings.count)
        target_read_maps(target); /* through a thread, if the main one has ended */
    return lives;
}

void process_tree_update(struct process_tree *tree, int64_t now, bool wakers_too)
{
    bool searching = now - tree->last_search >= SEARCH_GAP;
    if (now - tree->zombies_seen_at > REMEMBER_ZOMBIES_FOR || !tree->last_search) {
        map_clear(&tree->zombies);
        tree->zombies_seen_at = now;
    }
    if (!tree->last_search && tree->lacks_child_lists) map_clear(&tree->scan.known);
    if ((tree->seeks_orphans || tree->lacks_child_lists) &&
        (!tree->last_search || process_scan_is_due(&tree->scan, now)))
        process_tree_scan(tree);

    VEC(struct target *) ended = {0};
    size_t kept = 0;
    for (size_t i = 0; i < tree->targets.count; i++) { /* the list grows meanwhile */
        struct target *target = tree->targets.items[i];
        if (!update_target(tree, target, now, wakers_too)) {
            VEC_PUSH(&ended, target);
            continue;
        }
        tree->targets.items[kept++] = target;
        cpu_totals_count(&tree->cpu, target);
        if (searching && !tree->lacks_child_lists && follows_children(tree, target)) follow_children(tree, target);
    }
    tree->targets.count = kept;
    while (ended.count) forget(tree, ended.items[--ended.count]); /* a child while its parent is still known */
    VEC_FREE(&ended);
    tree->last_update = now;
    if (searching) tree->last_search = now;
}

static int64_t sum_trees(struct process_tree *tree)
{
    int64_t sum = tree->cpu.ended_trees + (tree->is_subreaper ? self_reaped_cpu() : 0);
    VEC_EACH (target, &tree->targets) {
        int64_t cpu = cpu_totals_read_tree(&tree->cpu, *target);
        if (cpu < 0 && !is_reaped_by_followed(tree, *target)) cpu = (*target)->cpu.counted + (*target)->cpu.reaped;
        sum += MAX(cpu, 0);
    }
    return sum;
}

void process_tree_restart(struct process_tree *tree, int64_t now)
{
    tree->last_search = 0;
    tree->cpu = (struct cpu_totals){0};
    process_tree_update(tree, now, false);
    tree->cpu.ended_trees = 0;
    int64_t trees = sum_trees(tree);
    tree->cpu = (struct cpu_totals){.trees_at_start = tree->cpu.trees_at_start + trees};
    VEC_EACH (target, &tree->targets) activity_clear_budgets(&(*target)->activity);
}

struct cpu_split process_tree_read_cpu(struct process_tree *tree)
{
    int64_t trees = sum_trees(tree);
    tree->cpu.trees = tree->subprocesses ? trees : 0; /* else they hold children that are left out */
    return cpu_totals_split(&tree->cpu);
}
