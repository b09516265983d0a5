#include "cli/escort.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/commands.h"
#include "os/clock.h"
#include "os/proc.h"
#include "util/alloc.h"

#define GRACE_PERIOD (3 * SECOND)
enum {
    GRACE_STEP_MS = 40
};

static bool is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static int take_over_signals(struct launch_options *launch)
{
    sigset_t taken;
    sigemptyset(&taken);
    sigaddset(&taken, SIGINT);
    sigaddset(&taken, SIGTERM);
    sigaddset(&taken, SIGQUIT);
    if (!is_ignored(SIGHUP)) sigaddset(&taken, SIGHUP); /* unless under nohup */
    sigaddset(&taken, SIGUSR1);
    if (launch) sigaddset(&taken, SIGUSR2);

    sigset_t blocked = taken;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, launch ? &launch->signal_mask : NULL);
    bool ignored_sigchld = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    if (launch) launch->ignores_sigchld = ignored_sigchld;
    return signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
}

static bool capture_output(struct escort *escort, struct launch_options *launch, struct error *error)
{
    escort->command_output = tmpfile();
    if (!escort->command_output) return error_set(error, "cannot create a temporary file for the command's output: %m");
    launch->output_fd = fileno(escort->command_output);
    fcntl(launch->output_fd, F_SETFD, FD_CLOEXEC);
    return true;
}

bool escort_init(struct escort *escort, struct escort_host host, struct launch_options *launch, bool captures_output,
                 struct error *error)
{
    *escort = (struct escort){.host = host, .signals = take_over_signals(launch)};
    if (!launch ||
        (witness_init(&escort->witness, error) && (!captures_output || capture_output(escort, launch, error))))
        return true;
    escort_deinit(escort);
    return false;
}

void escort_deinit(struct escort *escort)
{
    witness_deinit(&escort->witness);
    cleanup_close(&escort->signals);
    if (escort->command_output) fclose(escort->command_output);
}

static pid_t running_command(const struct escort *escort)
{
    return escort->witness.pid ? escort->host.running_command(escort->host.context) : 0;
}

bool escort_take_signal(struct escort *escort)
{
    struct signalfd_siginfo received;
    if (read(escort->signals, &received, sizeof received) != sizeof received) return false;
    pid_t command = running_command(escort);
    if (received.ssi_signo == SIGUSR1 && escort->uses_sigusr1) {
        escort->got_sigusr1 = true;
        escort->passed_on_sigusr1 = command && proc_takes_signal(command, SIGUSR1);
        if (!escort->passed_on_sigusr1) return false;
    }
    if (command) witness_pass_on(&escort->witness, (int)received.ssi_signo, command);
    bool ends = received.ssi_signo != SIGUSR1 && received.ssi_signo != SIGUSR2;
    escort->signalled |= ends;
    return ends;
}

static void allow_grace(struct escort *escort)
{
    for (int64_t end = clock_now() + GRACE_PERIOD; running_command(escort) && clock_now() < end;)
        escort->host.wait(escort->host.context, GRACE_STEP_MS);
}

static void end_command(struct escort *escort)
{
    static const int signals[] = {SIGTERM, SIGKILL};
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++) {
        pid_t command = running_command(escort);
        if (command) kill(command, signals[i]);
        allow_grace(escort);
    }
}

static void show_command_output(FILE *output)
{
    char buffer[BUFSIZ];
    rewind(output);
    for (size_t size; (size = fread(buffer, 1, sizeof buffer, output));) fwrite(buffer, 1, size, stderr);
}

int escort_finish(struct escort *escort, enum farewell farewell, bool succeeded)
{
    const struct escort_host *host = &escort->host;
    int own_status = succeeded ? STATUS_OK : STATUS_FAILED;
    if (!escort->witness.pid) return own_status;

    if (farewell == FAREWELL_HURRY) allow_grace(escort);
    if (farewell != FAREWELL_AWAIT && host->command_status(host->context) < 0) {
        end_command(escort);
        return own_status;
    }
    while (running_command(escort)) host->wait(host->context, -1);

    int command_status = host->command_status(host->context);
    if (command_status > 0 && escort->command_output) show_command_output(escort->command_output);
    return command_status > 0 ? command_status : command_status == 0 ? own_status : STATUS_FAILED;
}
