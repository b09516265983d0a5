#include "session/event_loop.h"

bool event_loop_init(struct event_loop *loop, struct launch_options *launch, struct capture *capture,
                     struct error *error)
{
    *loop = (struct event_loop){.has_command = launch != NULL, .capture = capture};
    if (!interrupts_init(&loop->interrupts, launch, error)) {
        event_loop_deinit(loop);
        return false;
    }
    if (!capture) loop->children = events_open_children();
    return true;
}

void event_loop_deinit(struct event_loop *loop)
{
    launch_deinit(&loop->launch);
    interrupts_deinit(&loop->interrupts);
    events_close(&loop->children);
    VEC_FREE(&loop->sources);
}

int event_loop_command_status(const struct event_loop *loop)
{
    return loop->capture ? loop->capture->status->command_status : launch_status(&loop->launch);
}

process_id event_loop_running_command(const struct event_loop *loop)
{
    if (!loop->has_command || event_loop_command_status(loop) >= 0) return 0;
    if (!loop->capture) return loop->launch.pid;
    return loop->capture->sampler_lost ? 0 : loop->capture->status->pid;
}

void event_loop_take_interrupt(struct event_loop *loop)
{
    enum interrupt interrupt = interrupts_take(&loop->interrupts);
    if (interrupt == INTERRUPT_NONE) return;
    process_id command = event_loop_running_command(loop);
    if (interrupt == INTERRUPT_ROTATE && loop->uses_sigusr1) {
        loop->got_sigusr1 = true;
        loop->passed_on_sigusr1 = command && interrupts_is_handled(&loop->interrupts, command);
        if (!loop->passed_on_sigusr1) return;
    }
    if (command) interrupts_forward(&loop->interrupts, command);
    loop->signalled |= interrupt == INTERRUPT_STOP;
}

void event_loop_add(struct event_loop *loop, struct event_source *source)
{
    VEC_PUSH(&loop->sources, source);
}

void event_loop_wait(struct event_loop *loop, int64_t deadline)
{
    struct capture *capture = loop->capture;
    /* An interrupt waits until there is a command to pass it on to. */
    bool takes_interrupts = !loop->has_command || !capture || capture->status->phase != SAMPLER_STARTING;
    if (takes_interrupts) event_loop_add(loop, &loop->interrupts.source);
    event_loop_add(loop, capture ? &capture->sampler.channel : &loop->children);
    events_wait(loop->sources.items, loop->sources.count, deadline);
    loop->sources.count = 0;
    if (capture && capture->sampler.channel.ready) capture_acknowledge(capture);
    if (takes_interrupts && loop->interrupts.source.ready) event_loop_take_interrupt(loop);
}
