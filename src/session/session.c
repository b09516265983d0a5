#include "session/session.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "platform/clock.h"
#include "sampler/engine.h"
#include "session/exit_status.h"
#include "util/alloc.h"

/* Each waking costs as much as resolving dozens of samples. */
enum {
    PUMP_MS = 40
};
#define STOP_PATIENCE (3 * SECOND)

static process_id running_command(void *context)
{
    const struct capture *capture = &((const struct session *)context)->capture;
    return capture->status->command_status < 0 && !capture->sampler_lost ? capture->status->pid : 0;
}

static int command_status(void *context)
{
    return ((const struct session *)context)->capture.status->command_status;
}

static void wait_for_event(void *context, int timeout_ms);

bool session_init(struct session *session, struct capture_options *options, bool captures_output,
                  struct resolver *resolver, struct error *error)
{
    *session = (struct session){.resolver = resolver, .watched.fd = -1};
    struct supervisor_host host = {session, running_command, command_status, wait_for_event};
    if (!supervisor_init(&session->supervisor, host, options->pid ? NULL : &options->launch, captures_output, error))
        return false;
    if (capture_init(&session->capture, options, error)) return true;
    supervisor_deinit(&session->supervisor);
    return false;
}

void session_deinit(struct session *session)
{
    capture_deinit(&session->capture);
    supervisor_deinit(&session->supervisor);
}

void session_stop(struct session *session)
{
    if (session->stop_requested_at) return;
    session->stop_requested_at = clock_now();
    session->watched.fd = -1;
    capture_request_stop(&session->capture);
}

static void wait_for_event(void *context, int timeout_ms)
{
    struct session *session = context;
    /* A signal waits until there is a command to pass it on to. */
    bool launching = session->supervisor.forwarder.pid && session->capture.status->phase == SAMPLER_STARTING;
    struct pollfd fds[] = {{session->capture.channel, POLLIN, 0},
                           {launching ? -1 : session->supervisor.signals, POLLIN, 0},
                           session->watched};
    if (poll(fds, ARRAY_LENGTH(fds), timeout_ms) <= 0) return;
    if (fds[0].revents) capture_acknowledge(&session->capture);
    if (fds[1].revents && supervisor_take_signal(&session->supervisor)) session_stop(session);
    if (fds[2].revents & (POLLHUP | POLLERR | POLLNVAL)) session_stop(session);
}

/* What is known once the sampling has begun. */
static void describe_sampling(struct resolver *resolver, const struct sampler_status *status)
{
    resolver->origin = status->started_at;
    resolver->profile->start = clock_date(status->started_at);
    if (!status->counts.engine->exact)
        profile_add_note(resolver->profile, "Sampled without stopping the threads: a stack may not have happened.");
}

/* Returns whether it emptied the stream. It stops in time for signals to be seen, however fast records come. */
static bool resolve_records(struct session *session)
{
    enum {
        RECORDS_PER_LOOK_AT_CLOCK = 64
    };
    struct stream *stream = session->capture.stream;
    int64_t deadline = clock_now() + PUMP_MS * MILLISECOND;
    const struct sampler_status *status = session->capture.status;
    if (!session->resolver->origin && status->started_at) describe_sampling(session->resolver, status);
    for (unsigned taken = 1; taken % RECORDS_PER_LOOK_AT_CLOCK || clock_now() < deadline; taken++) {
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
    wait_for_event(session, caught_up ? PUMP_MS : 0);
    if (session->stop_requested_at && clock_now() - session->stop_requested_at > STOP_PATIENCE &&
        session->capture.status->phase != SAMPLER_FINISHED)
        capture_abandon(&session->capture);
    return true;
}

bool session_print(const struct session *session, const char *text)
{
    struct pollfd fds[] = {{STDOUT_FILENO, POLLOUT, 0}, {session->supervisor.signals, POLLIN, 0}};
    while (*text && poll(fds, ARRAY_LENGTH(fds), -1) > 0 && fds[0].revents) {
        ssize_t written = write(STDOUT_FILENO, text, strnlen(text, PIPE_BUF)); /* more than that could block */
        if (written < 0) return false;
        text += written;
    }
    return true;
}

int session_finish(struct session *session, enum exit_policy policy, bool succeeded)
{
    session->watched.fd = -1;
    if (session->supervisor.forwarder.pid && !session->capture.status->started_at)
        return STATUS_FAILED; /* never let go */
    return supervisor_finish(&session->supervisor, policy, succeeded);
}
