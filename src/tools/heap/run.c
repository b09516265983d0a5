#include "tools/heap/run.h"

#include "session/exit_status.h"
#include "util/alloc.h"
#include "util/message.h"

static struct profile *finish(void *context, const struct agent_run_result *result)
{
    struct heap_collector *collector = context;
    struct profile *profile = collector->builder.profile;
    size_t note = profile->notes.count;
    heap_collector_explain(collector);
    /* The notes that explain the figures go to stderr only if some output has no place for notes. */
    if (!result->outputs->lacks_notes) note = profile->notes.count;
    heap_collector_finish(collector);
    agent_run_complete(result, profile);
    for (; note < profile->notes.count; note++) message_note("%s", profile->notes.items[note]);
    return profile;
}

int heap_run(const struct target_options *target, const struct heap_options *options, struct output_set *outputs)
{
    if (!CPU_HAS_HEAP_AGENT) {
        message_error("pyprof has no heap agent for " CPU_NAME "; `pyprof heap` works on x86-64 only");
        return STATUS_FAILED;
    }
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    profile.keeps_arguments = outputs->keeps_arguments;
    CLEANUP(heap_collector_deinit)
    struct heap_collector collector = {.settings = {.sample_bytes = options->sample_bytes,
                                                    .small_objects = options->small_objects,
                                                    .separate_threads = outputs->export.threads},
                                       .attached = target->first_pid};
    struct agent_plan plan = heap_collector_init(&collector, &profile, target->native, options->stack_bytes);
    return agent_run(target, &plan, outputs, finish);
}
