/* States in which to find a thread. Each function prints a line when it is about to be in its state. */
#include <errno.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void announce(void)
{
    if (write(STDOUT_FILENO, "ready\n", 6) != 6) abort();
}

static void await_input(void)
{
    char byte;
    announce();
    if (read(STDIN_FILENO, &byte, 1) != 1) abort();
}

static void handle_by_waiting(int signal)
{
    (void)signal;
    await_input();
}

void wait_in_signal_handler(void)
{
    signal(SIGUSR1, handle_by_waiting);
    raise(SIGUSR1);
}

void wait_in_fork(void)
{
    pthread_atfork(await_input, NULL, NULL);
    if (fork() == 0) _exit(0);
}

static int visit_by_waiting(struct dl_phdr_info *library, size_t size, void *gate)
{
    (void)library, (void)size;
    if (!gate) await_input();
    char byte;
    return !gate || read(*(int *)gate, &byte, 1) >= 0;
}

void wait_in_loader(void)
{
    dl_iterate_phdr(visit_by_waiting, NULL);
}

static int gate[2] = {-1, -1};

static void *hold_loader(void *unused)
{
    dl_iterate_phdr(visit_by_waiting, gate);
    return unused;
}

/* Until keep_state() returns, a library that is being loaded gets no further. */
void block_loader(void)
{
    pthread_t thread;
    if (pipe(gate) != 0 || pthread_create(&thread, NULL, hold_loader, NULL) != 0) abort();
}

static volatile sig_atomic_t released;

static void release(int signal)
{
    released = signal;
}

/* Runs until SIGUSR1, with sums in vector registers and a mark below the stack pointer. Returns whether all held. */
__attribute__((noinline)) static bool spin(void)
{
    typedef unsigned long lanes __attribute__((vector_size(__BIGGEST_ALIGNMENT__)));
    volatile unsigned long mark = 0x5eed;
    lanes sums = {0};
    unsigned long turns = 0;
    for (; !released; turns++) {
        sums += 1;
        __asm__ volatile("" : "+v"(sums));
    }
    for (size_t i = 0; i < sizeof sums / sizeof turns; i++)
        if (sums[i] != turns) return false;
    return mark == 0x5eed;
}

static bool wait_in_epoll(void)
{
    struct epoll_event event;
    return epoll_wait(epoll_create1(0), &event, 1, -1) < 0 && errno == EINTR && released;
}

static bool wait_in_poll(void)
{
    return poll(NULL, 0, 1000000) < 0 && errno == EINTR && released;
}

/* Stays until SIGUSR1, and returns whether the thread was as it had been. */
bool keep_state(int how)
{
    static char alternate[1 << 16];
    bool (*const stays[])(void) = {spin, wait_in_epoll, wait_in_poll};
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    stack_t stack = {.ss_sp = alternate, .ss_size = sizeof alternate};
    sigaltstack(&stack, NULL);
    signal(SIGUSR1, release);
    announce();
    errno = EDOM;
    bool kept = stays[how]() && (how || errno == EDOM);
    close(gate[1]);
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    sigaltstack(NULL, &stack);
    return kept && sigismember(&mask, SIGUSR2) && !sigismember(&mask, SIGTERM) && stack.ss_sp == alternate;
}

static void *wait_near_end_of_stack(void *unused)
{
    enum {
        LEFT = 2048
    };
    pthread_attr_t attributes;
    char *lowest;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, (void **)&lowest, &size);
    volatile char *filler = __builtin_alloca((size_t)((char *)&size - lowest - LEFT));
    *filler = 0;
    await_input();
    return unused;
}

/* The caller waits for a mutex, which is no place to enter either. */
void wait_on_full_stack(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    pthread_create(&thread, NULL, wait_near_end_of_stack, NULL);
    pthread_mutex_lock(&mutex);
}

static int forbid_call(unsigned number, bool kills)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, kills ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

int forbid(int harmful, int kills)
{
    return forbid_call(harmful ? SYS_memfd_create : SYS_reboot, kills);
}

int forbid_sockets(void)
{
    return forbid_call(SYS_socket, true);
}

/* The first words of a thread state of CPython 3.11. */
struct state {
    void *volatile previous, *volatile next, *others[5], *volatile cframe;
};
static struct state whole;

static void *finish_linking(void *argument)
{
    struct state *state = argument;
    while (!state->previous) usleep(1000); /* until the agent's thread has a state too */
    usleep(100000);
    state->next = whole.next;
    state->cframe = whole.cframe;
    return NULL;
}

/* Puts a new state back to where its maker could have lost the CPU. */
int link_slowly(struct state *state)
{
    whole = *state;
    state->next = state->cframe = NULL;
    return pthread_create(&(pthread_t){0}, NULL, finish_linking, state);
}
