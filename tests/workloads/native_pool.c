/* A pool of one thread, which starts when the library is loaded. */
#include <pthread.h>
#include <semaphore.h>

void pool_task(void);
void pool_run(int tasks);

static sem_t queued, finished;

__attribute__((noinline)) void pool_task(void)
{
    for (volatile int turn = 0; turn < 100000; turn++) continue;
}

static void *serve(void *unused)
{
    while (sem_wait(&queued) == 0) {
        pool_task();
        sem_post(&finished);
    }
    return unused;
}

__attribute__((constructor)) static void start(void)
{
    pthread_t thread;
    sem_init(&queued, 0, 0);
    sem_init(&finished, 0, 0);
    pthread_create(&thread, NULL, serve, NULL);
}

void pool_run(int tasks)
{
    for (int i = 0; i < tasks; i++) sem_post(&queued);
    for (int i = 0; i < tasks; i++) sem_wait(&finished);
}
