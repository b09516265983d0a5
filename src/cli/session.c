#include "cli/session.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "os/clock.h"
#include "util/alloc.h"

/* Each waking costs as much as resolving dozens of samples. */
enum {
    PUMP_MS = 40
};
#define STOP_PATIENCE (3 * SECOND)
#define GRACE_PERIOD (3 * SECOND)

static bool is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static int take_over_signals(struct capture_options *options)
{
    sigset_t taken;
    sigemptyset(&taken);
    sigaddset(&taken, SIGINT);
    sigaddset(&taken, SIGTERM);
    sigaddset(&taken, SIGQUIT);
    if (!is_ignored(SIGHUP)) sigaddset(&taken, SIGHUP); /* unless under nohup */
    if (!options->pid) sigaddset(&taken, SIGUSR2);

    sigset_t blocked = taken;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGUSR1); /* sent to the job, it is meant for the command */
    sigprocmask(SIG_BLOCK, &blocked, &options->launch.signal_mask);
    options->launch.ignores_sigchld = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    return signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
}

bool session_init(struct session *session, struct capture_options *options, struct resolver *resolver,
                  struct error *error)
{
    *session = (struct session){.resolver = resolver, .signals = take_over_signals(options)};
    if ((options->pid || witness_init(&session->witness, error)) && capture_init(&session->capture, options, error))
        return true;
    witness_deinit(&session->witness);
    cleanup_close(&session->signals);
    return false;
}

void session_deinit(struct session *session)
{
    capture_deinit(&session->capture);
    witness_deinit(&session->witness);
    cleanup_close(&session->signals);
}

static bool command_runs(const struct session *session)
{
    const struct sampler_status *status = session->capture.status;
    return session->witness.pid && status->pid && status->command_status < 0 && !session->capture.sampler_lost;
}

static void take_signal(struct session *session)
{
    struct signalfd_siginfo received;
    if (read(session->signals, &received, sizeof received) != sizeof received) return;
    if (received.ssi_signo != SIGUSR2 && !session->stop_requested_at) {
        session->stop_requested_at = clock_now();
        capture_request_stop(&session->capture);
    }
    if (command_runs(session))
        witness_pass_on(&session->witness, (int)received.ssi_signo, session->capture.status->pid);
}

static void wait_for_event(struct session *session, int timeout_ms)
{
    /* A signal waits until there is a command to pass it on to. */
    bool launching = session->witness.pid && session->capture.status->phase == SAMPLER_STARTING;
    struct pollfd fds[] = {{session->capture.channel, POLLIN, 0}, {launching ? -1 : session->signals, POLLIN, 0}};
    if (poll(fds, ARRAY_LENGTH(fds), timeout_ms) <= 0) return;
    if (fds[0].revents) capture_acknowledge(&session->capture);
    if (fds[1].revents) take_signal(session);
}

/* Returns whether it emptied the stream. It stops in time for signals to be seen, however fast records come. */
static bool resolve_records(struct session *session)
{
    enum {
        RECORDS_PER_LOOK_AT_CLOCK = 64
    };
    struct stream *stream = session->capture.stream;
    int64_t deadline = clock_now() + PUMP_MS * MILLISECOND;
    session->resolver->origin = session->capture.status->started_at;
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

int session_await_command(struct session *session)
{
    while (command_runs(session)) wait_for_event(session, -1);
    return session->capture.status->command_status;
}

static void signal_and_wait(struct session *session, int signal)
{
    if (!command_runs(session)) return;
    kill(session->capture.status->pid, signal);
    for (int64_t end = clock_now() + GRACE_PERIOD; command_runs(session) && clock_now() < end;)
        wait_for_event(session, PUMP_MS);
}

void session_end_command(struct session *session)
{
    signal_and_wait(session, SIGTERM);
    signal_and_wait(session, SIGKILL);
}
