#include "tools/calls/run.h"

#include "util/alloc.h"
#include "util/message.h"

static struct profile *finish(void *context, const struct agent_run_result *result)
{
    struct calls_collector *collector = context;
    calls_collector_finish(collector);
    agent_run_complete(result, collector->profile);
    VEC_EACH (note, &collector->profile->notes) message_note("%s", *note);
    return collector->profile;
}

int calls_run(const struct target_options *target, struct calls_settings settings, struct output_set *outputs)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    profile.keeps_arguments = outputs->keeps_arguments;
    CLEANUP(calls_collector_deinit) struct calls_collector collector = {.profile = &profile, .settings = settings};
    struct agent_plan plan = calls_collector_init(&collector);
    return agent_run(target, &plan, outputs, finish);
}
