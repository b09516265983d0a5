#include "sampler/survivors.h"

#define LONGEST_PAUSE (1500 * MILLISECOND)

static bool is_new(const struct target *target, int64_t now)
{
    return now - target->found_at < SURVIVOR_GRACE;
}

bool survivors_of_attach(const struct process_tree *tree, int64_t now)
{
    VEC_EACH (target, &tree->targets)
        if ((*target)->runtimes.count || is_new(*target, now)) return true;
    return false;
}

bool survivors_of_command(const struct process_tree *tree, process_id session, int64_t now)
{
    VEC_EACH (each, &tree->targets) {
        const struct target *target = *each;
        if (target->pid == tree->launched) continue;
        if (is_new(target, now) || (target->runtimes.count && (now - target->cpu.busy_at < LONGEST_PAUSE ||
                                                               process_session(target->pid) != session)))
            return true;
    }
    return false;
}
