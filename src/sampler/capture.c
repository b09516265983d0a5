#include "sampler/capture.h"

#include "platform/clock.h"

#define EXIT_TIMEOUT (2 * SECOND)

static struct sampler_request request_for(const struct capture_options *options)
{
    struct sampler_request request = {*options, engine_number(options->engine), engine_number(options->fallback)};
    request.options.more_pids = (pid_list){.count = options->more_pids.count};
    request.options.launch = (struct launch_options){.inherited = options->launch.inherited};
    request.options.engine = request.options.fallback = NULL;
    return request;
}

bool capture_init(struct capture *capture, const struct capture_options *options, const struct sampler_job *job,
                  const void *settings, struct error *error)
{
    *capture = (struct capture){0};
    struct helper_options helper = {job ? job->argument : SAMPLER_ARGUMENT, sizeof(struct sampler_memory),
                                    options->launch.argv, options->launch.output, .is_brief = job != NULL};
    if (!helper_start(&capture->sampler, helper, error)) return false;
    struct sampler_memory *memory = capture->sampler.shared;
    capture->stream = stream_create_in(memory->stream, sizeof memory->stream);
    capture->status = &memory->status;
    capture->status->command_status = -1;

    /* If the sampler process has died already, capture_acknowledge() finds out. */
    struct sampler_request request = request_for(options);
    helper_send(&capture->sampler, &request, sizeof request);
    helper_send(&capture->sampler, options->more_pids.items, options->more_pids.count * sizeof(process_id));
    if (job) helper_send(&capture->sampler, settings, job->settings_size);
    return true;
}

static void lose_sampler(struct capture *capture, const char *cause)
{
    struct sampler_status *status = capture->status;
    capture->sampler_lost = true;
    if (status->phase == SAMPLER_FINISHED) return;
    error_set(&status->error, "the sampler process %s; the target is unharmed", cause);
    status->end = END_FAILED;
    status->finished_at = clock_now();
    status->phase = SAMPLER_FINISHED;
}

void capture_acknowledge(struct capture *capture)
{
    if (!helper_receive(&capture->sampler, &(char){0}, 1)) lose_sampler(capture, "died");
}

void capture_request_stop(struct capture *capture)
{
    helper_send(&capture->sampler, "", 1);
}

void capture_abandon(struct capture *capture)
{
    helper_kill(&capture->sampler);
    lose_sampler(capture, "was stuck reading the target, and had to be killed");
}

void capture_deinit(struct capture *capture)
{
    if (!capture->status) return;
    helper_finish_sending(&capture->sampler);
    while (!capture->sampler_lost) {
        if (EVENTS_WAIT(clock_now() + EXIT_TIMEOUT, &capture->sampler.channel))
            capture_acknowledge(capture);
        else
            capture_abandon(capture);
    }
    stream_destroy(capture->stream);
    helper_deinit(&capture->sampler, !capture->status->outlives_pyprof);
}
