#include "session/supervisor.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "platform/clock.h"
#include "platform/linux/proc.h"
#include "session/exit_status.h"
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

static bool capture_output(struct supervisor *supervisor, struct launch_options *launch, struct error *error)
{
    supervisor->command_output = tmpfile();
    if (!supervisor->command_output)
        return error_set(error, "cannot create a temporary file for the command's output: %m");
    launch->output_fd = fileno(supervisor->command_output);
    fcntl(launch->output_fd, F_SETFD, FD_CLOEXEC);
    return true;
}

bool supervisor_init(struct supervisor *supervisor, struct supervisor_host host, struct launch_options *launch,
                     bool captures_output, struct error *error)
{
    *supervisor = (struct supervisor){.host = host, .signals = take_over_signals(launch)};
    if (!launch || (signal_forwarder_init(&supervisor->forwarder, error) &&
                    (!captures_output || capture_output(supervisor, launch, error))))
        return true;
    supervisor_deinit(supervisor);
    return false;
}

void supervisor_deinit(struct supervisor *supervisor)
{
    signal_forwarder_deinit(&supervisor->forwarder);
    cleanup_close(&supervisor->signals);
    if (supervisor->command_output) fclose(supervisor->command_output);
}

static process_id running_command(const struct supervisor *supervisor)
{
    return supervisor->forwarder.pid ? supervisor->host.running_command(supervisor->host.context) : 0;
}

bool supervisor_take_signal(struct supervisor *supervisor)
{
    struct signalfd_siginfo received;
    if (read(supervisor->signals, &received, sizeof received) != sizeof received) return false;
    process_id command = running_command(supervisor);
    if (received.ssi_signo == SIGUSR1 && supervisor->uses_sigusr1) {
        supervisor->got_sigusr1 = true;
        supervisor->passed_on_sigusr1 = command && proc_takes_signal(command, SIGUSR1);
        if (!supervisor->passed_on_sigusr1) return false;
    }
    if (command) signal_forwarder_forward(&supervisor->forwarder, (int)received.ssi_signo, command);
    bool ends = received.ssi_signo != SIGUSR1 && received.ssi_signo != SIGUSR2;
    supervisor->signalled |= ends;
    return ends;
}

static void allow_grace(struct supervisor *supervisor)
{
    for (int64_t end = clock_now() + GRACE_PERIOD; running_command(supervisor) && clock_now() < end;)
        supervisor->host.wait(supervisor->host.context, GRACE_STEP_MS);
}

static void end_command(struct supervisor *supervisor)
{
    static const int signals[] = {SIGTERM, SIGKILL};
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++) {
        process_id command = running_command(supervisor);
        if (command) kill(command, signals[i]);
        allow_grace(supervisor);
    }
}

static void show_command_output(FILE *output)
{
    char buffer[BUFSIZ];
    rewind(output);
    for (size_t size; (size = fread(buffer, 1, sizeof buffer, output));) fwrite(buffer, 1, size, stderr);
}

int supervisor_finish(struct supervisor *supervisor, enum exit_policy policy, bool succeeded)
{
    const struct supervisor_host *host = &supervisor->host;
    int own_status = succeeded ? STATUS_OK : STATUS_FAILED;
    if (!supervisor->forwarder.pid) return own_status;

    if (policy == EXIT_POLICY_WAIT_BRIEFLY) allow_grace(supervisor);
    if (policy != EXIT_POLICY_WAIT && host->command_status(host->context) < 0) {
        end_command(supervisor);
        return own_status;
    }
    while (running_command(supervisor)) host->wait(host->context, -1);

    int command_status = host->command_status(host->context);
    if (command_status > 0 && supervisor->command_output) show_command_output(supervisor->command_output);
    return command_status > 0 ? command_status : command_status == 0 ? own_status : STATUS_FAILED;
}
