/* Native helpers for the targets that check whether they were harmed. */
#include <sched.h>
#include <signal.h>
#include <stdint.h>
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

unsigned churn(const unsigned char *bytes, unsigned count)
{
    unsigned hash = 0;
    double sum = 0;
    for (unsigned at = 0; at < 8 * count; at++) {
        hash = hash * 31 + bytes[at % count];
        sum = sum * 0.999999 + hash;
    }
    return hash ^ (unsigned)(uint64_t)sum;
}

static void swap(uint64_t *a, uint64_t *b)
{
    uint64_t kept = *a;
    *a = *b;
    *b = kept;
}

/* Runs and then sleeps with these words overwritten. The interpreter never sees that, if it has no other thread. */
void corrupt(uint64_t **words, uint64_t *values, unsigned count, unsigned rounds, unsigned microseconds)
{
    for (unsigned i = 0; i < count; i++) swap(words[i], &values[i]);
    spin(rounds);
    usleep(microseconds);
    for (unsigned i = count; i--;) swap(words[i], &values[i]);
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
