#include "capture/survivors.h"

#include <unistd.h>

#define LONGEST_PAUSE (1500 * MILLISECOND)

static bool is_new(const struct target *target, int64_t now)
{
    return now - target->found_at < SURVIVOR_GRACE;
}

bool survivors_of_attach(const struct family *family, int64_t now)
{
    VEC_EACH (target, &family->targets)
        if ((*target)->runtimes.count || is_new(*target, now)) return true;
    return false;
}

bool survivors_of_command(const struct family *family, pid_t session, int64_t now)
{
    VEC_EACH (each, &family->targets) {
        const struct target *target = *each;
        if (target->pid == family->launched) continue;
        if (is_new(target, now) ||
            (target->runtimes.count && (now - target->cpu.busy_at < LONGEST_PAUSE || getsid(target->pid) != session)))
            return true;
    }
    return false;
}
