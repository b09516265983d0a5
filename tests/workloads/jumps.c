/* Each way in which native functions can pass control, in known numbers. As a program, it needs no Python. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#define SEPARATE __attribute__((noinline))

static volatile int sink;
static jmp_buf escape;

SEPARATE void leaf(void)
{
    sink++;
}

SEPARATE void recurses(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth > 1) recurses(depth - 1);
    leaf();
    sink++;
}

SEPARATE void tail_calls(void)
{
    sink++;
    leaf();
}

SEPARATE void escapes(void)
{
    longjmp(escape, 1); /* NOLINT(cert-err52-cpp) */
}

SEPARATE void is_skipped(void)
{
    escapes();
    sink++;
}

SEPARATE void handles(int signal)
{
    sink += signal;
}

SEPARATE void signals(void)
{
    raise(SIGUSR1);
    leaf();
    sink++;
}

SEPARATE void calls_back(void (*callback)(void))
{
    for (int i = 0; i < 5; i++) callback();
    sink++;
}

int main(void)
{
    recurses(3);
    for (int i = 0; i < 7; i++) tail_calls();
    if (!setjmp(escape)) is_skipped();
    leaf();

    char above_the_callers[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = above_the_callers, .ss_size = sizeof above_the_callers}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handles, .sa_flags = SA_ONSTACK}, NULL);
    signals();
    return EXIT_SUCCESS;
}
