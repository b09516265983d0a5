#include "os/witness.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/signals.h"
#include "os/spawn.h"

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

bool witness_init(struct witness *witness, struct error *error)
{
    if (!spawn_with_channel(&witness->pid, &witness->channel, error)) return false;
    if (witness->pid == 0) testify(witness->channel);
    return true;
}

void witness_deinit(struct witness *witness)
{
    if (!witness->pid) return;
    close(witness->channel);
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
}

static bool group_got(struct witness *witness, int signal)
{
    enum {
        PATIENCE_MS = 2000
    };
    bool seen = false;
    return send(witness->channel, &signal, sizeof signal, MSG_NOSIGNAL) == sizeof signal &&
           poll(&(struct pollfd){witness->channel, POLLIN, 0}, 1, PATIENCE_MS) == 1 &&
           read(witness->channel, &seen, sizeof seen) == sizeof seen && seen;
}

void witness_pass_on(struct witness *witness, int signal, pid_t command)
{
    if (!group_got(witness, signal) || getpgid(command) != getpgrp()) kill(command, signal);
}
