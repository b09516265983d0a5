#include "platform/signal_forwarder.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/clock.h"
#include "platform/linux/signals.h"
#include "platform/linux/spawn.h"

static _Noreturn void testify(int channel)
{
    /* Not pyprof's name, or `pkill pyprof` would pass for a signal to the group. */
    prctl(PR_SET_NAME, "signal-witness");
    for (int signal; read(channel, &signal, sizeof signal) == sizeof signal;) {
        /* The sender reaches the group's members one after another. */
        bool seen = signals_take(signal, 20 * MILLISECOND);
        send(channel, &seen, sizeof seen, MSG_NOSIGNAL);
    }
    _exit(0);
}

bool signal_forwarder_init(struct signal_forwarder *forwarder, struct error *error)
{
    if (!spawn_with_channel(&forwarder->pid, &forwarder->channel, error)) return false;
    if (forwarder->pid == 0) testify(forwarder->channel);
    return true;
}

void signal_forwarder_deinit(struct signal_forwarder *forwarder)
{
    if (!forwarder->pid) return;
    close(forwarder->channel);
    kill(forwarder->pid, SIGKILL);
    waitpid(forwarder->pid, NULL, 0);
}

static bool group_got(struct signal_forwarder *forwarder, int signal)
{
    enum {
        PATIENCE_MS = 2000
    };
    bool seen = false;
    return send(forwarder->channel, &signal, sizeof signal, MSG_NOSIGNAL) == sizeof signal &&
           poll(&(struct pollfd){forwarder->channel, POLLIN, 0}, 1, PATIENCE_MS) == 1 &&
           read(forwarder->channel, &seen, sizeof seen) == sizeof seen && seen;
}

void signal_forwarder_forward(struct signal_forwarder *forwarder, int signal, pid_t command)
{
    if (!group_got(forwarder, signal) || getpgid(command) != getpgrp()) kill(command, signal);
}
