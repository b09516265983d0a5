#include "cli/session.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/commands.h"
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
    if (!options->pid) sigaddset(&taken, SIGUSR1);
    if (!options->pid) sigaddset(&taken, SIGUSR2);

    sigset_t blocked = taken;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &options->launch.signal_mask);
    options->launch.ignores_sigchld = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    return signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
}

static bool capture_output(struct session *session, struct launch_options *launch, struct error *error)
{
    session->command_output = tmpfile();
    if (!session->command_output)
        return error_set(error, "cannot create a temporary file for the command's output: %m");
    launch->output_fd = fileno(session->command_output);
    fcntl(launch->output_fd, F_SETFD, FD_CLOEXEC);
    return true;
}

static void release(struct session *session)
{
    witness_deinit(&session->witness);
    cleanup_close(&session->signals);
    if (session->command_output) fclose(session->command_output);
}

bool session_init(struct session *session, struct capture_options *options, bool captures_output,
                  struct resolver *resolver, struct error *error)
{
    *session = (struct session){.resolver = resolver, .signals = take_over_signals(options), .watched.fd = -1};
    bool ready = options->pid || (witness_init(&session->witness, error) &&
                                  (!captures_output || capture_output(session, &options->launch, error)));
    if (ready && capture_init(&session->capture, options, error)) return true;
    release(session);
    return false;
}

void session_deinit(struct session *session)
{
    capture_deinit(&session->capture);
    release(session);
}

void session_stop(struct session *session)
{
    if (session->stop_requested_at) return;
    session->stop_requested_at = clock_now();
    session->watched.fd = -1;
    capture_request_stop(&session->capture);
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
    if (received.ssi_signo != SIGUSR1 && received.ssi_signo != SIGUSR2) {
        session->signalled = true;
        session_stop(session);
    }
    if (command_runs(session))
        witness_pass_on(&session->witness, (int)received.ssi_signo, session->capture.status->pid);
}

static void wait_for_event(struct session *session, int timeout_ms)
{
    /* A signal waits until there is a command to pass it on to. */
    bool launching = session->witness.pid && session->capture.status->phase == SAMPLER_STARTING;
    struct pollfd fds[] = {
        {session->capture.channel, POLLIN, 0}, {launching ? -1 : session->signals, POLLIN, 0}, session->watched};
    if (poll(fds, ARRAY_LENGTH(fds), timeout_ms) <= 0) return;
    if (fds[0].revents) capture_acknowledge(&session->capture);
    if (fds[1].revents) take_signal(session);
    if (fds[2].revents & (POLLHUP | POLLERR | POLLNVAL)) session_stop(session);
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

bool session_print(const struct session *session, const char *text)
{
    struct pollfd fds[] = {{STDOUT_FILENO, POLLOUT, 0}, {session->signals, POLLIN, 0}};
    while (*text && poll(fds, ARRAY_LENGTH(fds), -1) > 0 && fds[0].revents) {
        ssize_t written = write(STDOUT_FILENO, text, strnlen(text, PIPE_BUF)); /* more than that could block */
        if (written < 0) return false;
        text += written;
    }
    return true;
}

static void allow_grace(struct session *session)
{
    for (int64_t end = clock_now() + GRACE_PERIOD; command_runs(session) && clock_now() < end;)
        wait_for_event(session, PUMP_MS);
}

static void end_command(struct session *session)
{
    static const int signals[] = {SIGTERM, SIGKILL};
    for (size_t i = 0; i < ARRAY_LENGTH(signals) && command_runs(session); i++) {
        kill(session->capture.status->pid, signals[i]);
        allow_grace(session);
    }
}

static void show_command_output(FILE *output)
{
    char buffer[BUFSIZ];
    rewind(output);
    for (size_t size; (size = fread(buffer, 1, sizeof buffer, output));) fwrite(buffer, 1, size, stderr);
}

int session_finish(struct session *session, enum farewell farewell, bool succeeded)
{
    const struct sampler_status *status = session->capture.status;
    int own_status = succeeded ? STATUS_OK : STATUS_FAILED;
    session->watched.fd = -1;
    if (!session->witness.pid) return own_status;
    if (!status->started_at) return STATUS_FAILED; /* it was never let go */

    if (farewell == FAREWELL_HURRY) allow_grace(session);
    if (farewell != FAREWELL_AWAIT && status->command_status < 0) {
        end_command(session);
        return own_status;
    }
    while (command_runs(session)) wait_for_event(session, -1);

    int command_status = status->command_status; /* -1 if it was lost */
    if (command_status > 0 && session->command_output) show_command_output(session->command_output);
    return command_status > 0 ? command_status : command_status == 0 ? own_status : STATUS_FAILED;
}
