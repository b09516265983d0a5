#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/access.h"
#include "platform/linux/spawn.h"
#include "platform/remote_memory.h"
#include "platform/thread_stop.h"
#include "sampler/engine.h"
#include "tools/doctor/doctor.h"
#include "tools/doctor/finding.h"

/* Only an attempt shows what a seccomp filter or a security module allows. */
static bool can_read_own_child(struct error *error)
{
    process_id child;
    int channel;
    if (!spawn_with_channel(&child, &channel, error)) return false;
    char byte;
    if (!child) _exit(read(channel, &byte, 1) != 0);
    bool readable = access_check_child(child, error);
    close(channel);
    waitpid(child, NULL, 0);
    return readable;
}

static void examine_attaching(FILE *out)
{
    struct error error;
    if (access_check_yama(&error) && access_check_privilege(&error))
        finding_print(out, FINDING_OK, "can attach to any user's process");
    else
        finding_print(out, FINDING_LIMIT, "%s", error.message);
}

static void examine_engine(FILE *out, const struct engine *engine)
{
    struct error error;
    if (engine->probe && !engine->probe(&error))
        finding_print(out, FINDING_LIMIT, "engine %s is not available: %s", engine->name, error.message);
    else
        finding_print(out, FINDING_OK, "engine %s (%s)", engine->name, engine->exact ? "exact" : "approximate");
}

bool doctor_examine_machine(FILE *out)
{
    finding_print(out, FINDING_HEADING, "This machine, as user %u", geteuid());
    struct error error;
    if (!can_read_own_child(&error)) {
        finding_print(out, FINDING_FAILURE, "cannot read even a process that pyprof starts: %s", error.message);
        return false;
    }
    finding_print(out, FINDING_OK, "can profile a program that pyprof launches");
    examine_attaching(out);
    for (const struct engine *const *engine = engines; *engine; engine++) examine_engine(out, *engine);
    return true;
}

void system_examine_reading(FILE *out, process_id pid)
{
    if (remote_call_is_refused())
        finding_print(out, FINDING_LIMIT,
                      "process_vm_readv is refused here, so pyprof reads /proc/%d/mem, which is slower; allow that "
                      "call in the seccomp profile",
                      pid);
}

void system_examine_threads(FILE *out, const struct target *target)
{
    struct error error;
    if (!target->activity.threads.count) return;
    const struct os_thread *task = &target->activity.threads.items[0]->task;
    if (!thread_stop_check_process(target->pid, &error)) finding_print(out, FINDING_LIMIT, "%s", error.message);
    if (os_thread_hides_block(task))
        finding_print(out, FINDING_LIMIT,
                      "cannot read /proc/%d/syscall: %s; a waiting thread then has only its Python frames, and the "
                      "reason [wait]",
                      target->pid,
                      errno == ENOENT ? "this kernel lacks it"
                                      : "run pyprof as that process's user, or add the capability DAC_READ_SEARCH");
    if (task->has_rough_usage)
        finding_print(out, FINDING_LIMIT,
                      "this kernel has no /proc/%d/schedstat, so threads' CPU time is known only to 10 ms, and brief "
                      "threads' shares are rough",
                      target->pid);
}
