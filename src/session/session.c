#include "session/session.h"

#include "platform/clock.h"
#include "session/exit_status.h"

/* Each wake-up costs as much as resolving dozens of samples. */
#define PUMP_PERIOD (40 * MILLISECOND)
#define STOP_TIMEOUT (3 * SECOND)

bool session_init(struct session *session, struct capture_options *options, bool captures_output,
                  struct resolver *resolver, struct error *error)
{
    *session = (struct session){.resolver = resolver};
    if (!event_loop_init(&session->loop, options->pid ? NULL : &options->launch, &session->capture, error))
        return false;
    bool needs_file = captures_output && !options->pid;
    if (needs_file) session->command_output = options->launch.output = tmpfile();
    if (needs_file && !session->command_output)
        error_set(error, "cannot create a temporary file for the command's output: %m");
    else if (capture_init(&session->capture, options, NULL, NULL, error))
        return true;
    session_deinit(session);
    return false;
}

void session_deinit(struct session *session)
{
    capture_deinit(&session->capture);
    event_loop_deinit(&session->loop);
    if (session->command_output) fclose(session->command_output);
}

void session_stop(struct session *session)
{
    if (session->stop_requested_at) return;
    session->stop_requested_at = clock_now();
    session->watched = (struct event_source){0};
    capture_request_stop(&session->capture);
}

/* Gives the profile the facts that are known once the sampling has begun. */
static void describe_sampling(struct resolver *resolver, const struct sampler_status *status)
{
    resolver->origin = status->started_at;
    resolver->profile->start = clock_date(status->started_at);
    if (!status->counts.engine.exact)
        profile_add_note(resolver->profile, "Sampled without stopping the threads: a stack may not have happened.");
}

/* Returns whether it emptied the stream. It stops in time for interrupts to be seen, however fast records come. */
static bool resolve_records(struct session *session)
{
    enum {
        RECORDS_PER_CLOCK_READ = 64
    };
    struct stream *stream = session->capture.stream;
    int64_t deadline = clock_now() + PUMP_PERIOD;
    const struct sampler_status *status = session->capture.status;
    if (!session->resolver->origin && status->started_at) describe_sampling(session->resolver, status);
    for (unsigned taken = 1; taken % RECORDS_PER_CLOCK_READ || clock_now() < deadline; taken++) {
        const struct record *record = stream_peek(stream);
        if (!record) return true;
        resolver_take(session->resolver, record);
        stream_consume(stream, record);
    }
    return false;
}

bool session_pump(struct session *session)
{
    enum sampler_phase phase = session->capture.status->phase;
    bool caught_up = phase == SAMPLER_STARTING || resolve_records(session);
    if (phase == SAMPLER_FINISHED && caught_up) return false;
    event_loop_add(&session->loop, &session->watched);
    event_loop_wait(&session->loop, caught_up ? clock_now() + PUMP_PERIOD : 0);
    if (session->loop.signalled || session->watched.hung_up) session_stop(session);
    if (session->stop_requested_at && clock_now() - session->stop_requested_at > STOP_TIMEOUT &&
        session->capture.status->phase != SAMPLER_FINISHED)
        capture_abandon(&session->capture);
    return true;
}

bool session_print(const struct session *session, const char *text)
{
    struct event_source out = events_of_file(stdout, EVENT_ROOM), interrupts = session->loop.interrupts.source;
    while (*text && EVENTS_WAIT(EVENTS_NO_DEADLINE, &out, &interrupts) && out.ready) {
        ptrdiff_t written = events_write(&out, text, strlen(text));
        if (written < 0) return false;
        text += written;
    }
    return true;
}

int session_finish(struct session *session, enum exit_policy policy, bool succeeded)
{
    /* The sampler process failed before it let the command run, so that will never end by itself. */
    if (session->loop.has_command && !session->capture.status->started_at) return STATUS_FAILED;
    return supervisor_finish(&session->loop, policy, succeeded, session->command_output);
}
