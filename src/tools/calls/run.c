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

int calls_run(const struct calls_options *options, struct output_set *outputs)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    profile.keeps_arguments = outputs->keeps_arguments;
    CLEANUP(calls_collector_deinit)
    struct calls_collector collector = {
        .settings = {.builtins = options->builtins, .most_stacks = options->most_stacks}, .profile = &profile};
    struct agent_plan plan = calls_collector_init(&collector);
    return agent_run(&options->run, &plan, outputs, finish);
}
