/* Native helpers for the targets that check whether they were harmed. */
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

_Atomic int signals_seen;

static void on_signal(int signal)
{
    (void)signal;
    signals_seen++;
}

/* Python's own handlers merge signals that come close together. */
int count_signals(int signal)
{
    return sigaction(signal, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
}

void spin(unsigned rounds)
{
    for (volatile unsigned round = 0; round < rounds; round++) continue;
}

static int doze(void *microseconds)
{
    return usleep(*(unsigned *)microseconds);
}

/* Blocks in the kernel where no stop can reach it: the parent of a vfork waits for the child to end. */
void get_stuck(unsigned microseconds)
{
    static char stack[1 << 16];
    pid_t child = clone(doze, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &microseconds);
    waitpid(child, NULL, 0);
}
