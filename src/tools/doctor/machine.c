#include <sys/wait.h>
#include <unistd.h>

#include "platform/access.h"
#include "platform/linux/spawn.h"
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
