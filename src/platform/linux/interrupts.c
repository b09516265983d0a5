/*
 * A signal that was sent to the process group has reached the command already, and one that was sent to pyprof alone
 * has not. pyprof cannot tell them apart. So it keeps an idle process in the group, the monitor, and asks it whether
 * it got the signal too.
 */
#include "platform/interrupts.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/clock.h"
#include "platform/linux/proc.h"
#include "platform/linux/signals.h"
#include "platform/linux/spawn.h"

#define MONITOR_TIMEOUT (2 * SECOND)

static bool is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static int take_over_signals(struct launch_options *launch)
{
    sigset_t taken = signals_only(SIGINT), before;
    sigaddset(&taken, SIGTERM);
    sigaddset(&taken, SIGQUIT);
    if (!is_ignored(SIGHUP)) sigaddset(&taken, SIGHUP); /* unless under nohup */
    sigaddset(&taken, SIGUSR1);
    if (launch) sigaddset(&taken, SIGUSR2);

    sigset_t blocked = taken;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &before);
    bool ignored_sigchld = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    if (launch) { /* the kernel uses only the first word of a set */
        memcpy(&launch->inherited.blocked, &before, sizeof launch->inherited.blocked);
        launch->inherited.ignores_children = ignored_sigchld;
    }
    return signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
}

static _Noreturn void run_monitor(int channel)
{
    /* With pyprof's name, `pkill pyprof` would look like a signal to the group. */
    prctl(PR_SET_NAME, "signal-monitor");
    for (int signal; read(channel, &signal, sizeof signal) == sizeof signal;) {
        /* The sender reaches the group's members one after another. */
        bool seen = signals_take(signal, 20 * MILLISECOND);
        send(channel, &seen, sizeof seen, MSG_NOSIGNAL);
    }
    _exit(0);
}

bool interrupts_init(struct interrupts *interrupts, struct launch_options *launch, struct error *error)
{
    *interrupts = (struct interrupts){.source = {.kind = EVENT_INPUT, .handle = take_over_signals(launch)}};
    if (!launch) return true;
    int channel;
    if (!spawn_with_channel(&interrupts->monitor, &channel, error)) return false;
    if (interrupts->monitor == 0) run_monitor(channel);
    interrupts->monitor_channel = (struct event_source){.kind = EVENT_INPUT, .handle = channel};
    return true;
}

void interrupts_deinit(struct interrupts *interrupts)
{
    events_close(&interrupts->source);
    events_close(&interrupts->monitor_channel);
    if (!interrupts->monitor) return;
    kill(interrupts->monitor, SIGKILL);
    waitpid(interrupts->monitor, NULL, 0);
}

enum interrupt interrupts_take(struct interrupts *interrupts)
{
    struct signalfd_siginfo received;
    if (read((int)interrupts->source.handle, &received, sizeof received) != sizeof received) return INTERRUPT_NONE;
    int signal = interrupts->latest = (int)received.ssi_signo;
    return signal == SIGUSR1 ? INTERRUPT_ROTATE : signal == SIGUSR2 ? INTERRUPT_OTHER : INTERRUPT_STOP;
}

bool interrupts_is_handled(const struct interrupts *interrupts, pid_t command)
{
    return proc_takes_signal(command, interrupts->latest);
}

static bool was_sent_to_group(struct event_source monitor, int signal)
{
    bool seen = false;
    return send((int)monitor.handle, &signal, sizeof signal, MSG_NOSIGNAL) == sizeof signal &&
           EVENTS_WAIT(clock_now() + MONITOR_TIMEOUT, &monitor) &&
           read((int)monitor.handle, &seen, sizeof seen) == sizeof seen && seen;
}

void interrupts_forward(const struct interrupts *interrupts, pid_t command)
{
    if (!was_sent_to_group(interrupts->monitor_channel, interrupts->latest) || getpgid(command) != getpgrp())
        kill(command, interrupts->latest);
}
