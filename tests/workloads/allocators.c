/* Allocates in every way that `pyprof heap` should see. Each function says what it leaves behind. */
#include <alloca.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define PAGES(count) ((size_t)(count)*65536)

static void *volatile sink;
static volatile size_t too_much = SIZE_MAX / 2, nothing;
void (*release)(void *) = free;

/* Its pages are resident, unless they cannot be touched. */
static char *map(void *place, size_t size, int protection)
{
    return mmap(place, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE | (place ? MAP_FIXED : 0), -1, 0);
}

__attribute__((constructor)) static void in_constructor(void)
{
    sink = malloc(1000);
}

KEPT void by_malloc(void)
{
    sink = malloc(1001);
}

KEPT void by_calloc(void)
{
    sink = calloc(2, 501);
}

KEPT void by_realloc(void)
{
    sink = realloc(sink = realloc(NULL, 10), 1003);
}

KEPT void by_reallocarray(void)
{
    sink = reallocarray(sink = malloc(10), 4, 251);
}

KEPT void by_posix_memalign(void)
{
    void *block;
    if (posix_memalign(&block, 64, 1005) == 0) sink = block;
}

KEPT void by_aligned_alloc(void)
{
    sink = aligned_alloc(64, 1024);
}

KEPT void by_memalign(void)
{
    sink = memalign(64, 1007);
}

KEPT void by_valloc(void)
{
    sink = valloc(1008);
}

KEPT void by_pvalloc(void)
{
    sink = pvalloc(1009);
}

KEPT void by_strndup(void)
{
    static char text[2000];
    sink = strndup(memset(text, 'x', sizeof text), 1009);
}

KEPT void by_failed_realloc(void)
{
    sink = realloc(sink = malloc(1011), too_much);
}

KEPT void by_mmap(void)
{
    sink = map(NULL, PAGES(1), PROT_READ);
}

/* Leaves 5 of 10 pages, in 2 pieces. */
KEPT void by_partial_munmap(void)
{
    char *start = map(NULL, PAGES(10), PROT_READ);
    munmap(start, PAGES(1));
    munmap(start + PAGES(9), PAGES(1));
    munmap(start + PAGES(3), PAGES(3));
    munmap(start + PAGES(1) + 1, PAGES(1));
}

KEPT void by_mremap(void)
{
    char *start = mremap(map(NULL, PAGES(1), PROT_READ), PAGES(1), PAGES(7), MREMAP_MAYMOVE);
    for (size_t i = 0; i < PAGES(7); i++) (void)((volatile char *)start)[i];
    sink = mremap(start, PAGES(7), too_much, 0);
}

/* Leaves nothing. */
KEPT void tidy(void)
{
    free(sink = malloc(2000));
    release(sink = malloc(2000));
    sink = realloc(sink = malloc(2000), nothing);
    map(map(NULL, PAGES(2), PROT_READ), PAGES(2), PROT_NONE);
}

KEPT int keeps_errno(void)
{
    errno = EDOM;
    free(sink = malloc(3000));
    return errno == EDOM;
}

/* Its unwind record has to load the CFA. */
KEPT void in_aligned_frame(size_t size)
{
    _Alignas(64) char aligned[64];
    sink = aligned;
    sink = alloca(size);
    by_malloc();
    sink = NULL;
}

KEPT void call_back(void (*function)(void))
{
    function();
}

KEPT void descend(int levels) /* NOLINT(misc-no-recursion) */
{
    if (levels)
        descend(levels - 1);
    else
        by_malloc();
}

/* Blocks of 1 to 4,000 bytes, of which every other one stays. */
KEPT void scatter(int count)
{
    for (int i = 0; i < count; i++) {
        sink = malloc(1 + (size_t)i % 4000);
        if (i % 2) free(sink);
    }
}

KEPT void churn(long count)
{
    while (count--) free(sink = malloc(100));
}

static void *exchanged;

/* Frees what other threads have allocated, and leaves 100 blocks of 777 bytes. */
static KEPT void *native_thread(void *unused)
{
    for (int i = 0; i < 20000; i++) {
        free(__atomic_exchange_n(&exchanged, malloc(64), __ATOMIC_SEQ_CST));
        if (i % 200 == 0) sink = malloc(777);
    }
    free(__atomic_exchange_n(&exchanged, NULL, __ATOMIC_SEQ_CST));
    return unused;
}

void run_native_threads(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, native_thread, NULL);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

static KEPT void in_handler(int number)
{
    sink = malloc(4000 + (size_t)number);
}

void allocate_in_handler(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler}, NULL);
    raise(SIGUSR1);
}

static volatile sig_atomic_t interruptions;

/* Unlike malloc, these two are safe in a handler. */
static KEPT void map_in_handler(int number)
{
    (void)number;
    munmap(map(NULL, PAGES(1), PROT_READ), PAGES(1));
    interruptions++;
}

/* Many of the signals arrive inside a hook. */
void churn_under_signals(void)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = map_in_handler}, NULL);
    ualarm(200, 200);
    while (interruptions < 200) churn(100);
    ualarm(0, 0);
}

/* No fork handler runs. Returns the child's wait status. */
int allocate_after_bare_fork(void)
{
    int status;
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child) return waitpid(child, &status, 0) == child ? status : -1;
    scatter(100);
    _exit(0);
}

/* The addresses that this library calls, which differ while they are hooked. */
uintptr_t address_of_malloc(void)
{
    return (uintptr_t)malloc;
}

uintptr_t address_of_release(void)
{
    return (uintptr_t)release;
}
