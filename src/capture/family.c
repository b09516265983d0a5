#include "capture/family.h"

#include "os/clock.h"
#include "os/proc.h"

#define SEARCH_GAP (2 * MILLISECOND)

void family_deinit(struct family *family)
{
    VEC_EACH (target, &family->targets) target_destroy(*target);
    VEC_FREE(&family->targets);
    map_deinit(&family->by_pid);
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

static int64_t cpu_of(const struct target *target)
{
    return target->runtimes.count ? target->activity.cpu - target->activity.cpu_at_start : 0;
}

static void forget(struct family *family, struct target *target)
{
    family->departed_cpu += cpu_of(target);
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

/* Only a thread that has run can have a new child. */
static void adopt_children(struct family *family, const struct target *target)
{
    pid_list children = {0};
    VEC_EACH (thread, &target->activity.threads)
        if ((*thread)->last_ran >= family->last_search) proc_children(target->pid, (*thread)->task.tid, &children);
    VEC_EACH (child, &children)
        if (!family_find(family, *child)) family_add(family, *child, target->pid, family->last_search != 0);
    VEC_FREE(&children);
}

void family_update(struct family *family, int64_t now, bool wakers_too)
{
    bool searching = now - family->last_search >= SEARCH_GAP;
    size_t kept = 0;
    for (size_t i = 0; i < family->targets.count; i++) { /* the list grows meanwhile */
        struct target *target = family->targets.items[i];
        if (!activity_update(&target->activity, now, wakers_too, family->stream)) {
            forget(family, target);
            continue;
        }
        family->targets.items[kept++] = target;
        if (!target->next_maps_check || ran_since(target, now)) target_check_maps(target, now);
        if (searching && (family->subprocesses || (!target->runtimes.count && !target->refused)))
            adopt_children(family, target);
    }
    family->targets.count = kept;
    if (searching) family->last_search = now;
}

void family_restart(struct family *family, int64_t now)
{
    family->last_search = 0;
    family_update(family, now, false);
    family->departed_cpu = 0;
    VEC_EACH (target, &family->targets) (*target)->activity.cpu_at_start = (*target)->activity.cpu;
}

int64_t family_cpu(const struct family *family)
{
    int64_t cpu = family->departed_cpu;
    VEC_EACH (target, &family->targets) cpu += cpu_of(*target);
    return cpu;
}
