/*
 * Usage: overtaking CODE. Runs the code, and shuts the interpreter down at the worst moment: the agent's thread has
 * found it running, and loses the CPU before its first call that relies on that. It gets the CPU back when the shutdown
 * is over, or has been made to wait. The process exits once that call has returned.
 */
#include <dlfcn.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

void Py_InitializeEx(int with_signals);
int PyRun_SimpleStringFlags(const char *code, void *flags);
void Py_Finalize(void);

static sem_t agent_stalls, agent_may_go_on, agent_got_through;
static __thread bool shuts_down;

static bool stall(void)
{
    static atomic_bool has_stalled;
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    if (strcmp(name, "pyprof-agent") != 0 || atomic_exchange(&has_stalled, true)) return false;
    sem_post(&agent_stalls);
    sem_wait(&agent_may_go_on);
    return true;
}

#define STALL_BEFORE(function)                                      \
    long function(void *first, void *second)                        \
    {                                                               \
        long (*real)(void *, void *) = dlsym(RTLD_NEXT, #function); \
        bool stalled = stall();                                     \
        long result = real(first, second);                          \
        if (stalled) sem_post(&agent_got_through);                  \
        return result;                                              \
    }

STALL_BEFORE(PyGILState_Ensure)
STALL_BEFORE(PyThreadState_New)
STALL_BEFORE(Py_AddPendingCall)

int usleep(useconds_t useconds)
{
    if (shuts_down) sem_post(&agent_may_go_on);
    return nanosleep(&(struct timespec){0, useconds * 1000L}, NULL);
}

int main(int argc, char **argv)
{
    sem_init(&agent_stalls, 0, 0);
    sem_init(&agent_may_go_on, 0, 0);
    sem_init(&agent_got_through, 0, 0);
    Py_InitializeEx(0);
    if (argc != 2 || PyRun_SimpleStringFlags(argv[1], NULL) != 0) return 1;
    puts("ready");
    fflush(stdout);
    while (sem_wait(&agent_stalls) != 0) continue;
    shuts_down = true;
    Py_Finalize();
    sem_post(&agent_may_go_on);
    while (sem_wait(&agent_got_through) != 0) continue;
    return 0;
}
