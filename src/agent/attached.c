/* Starts the agent in an attached process. A control thread then sleeps until pyprof detaches, and stops the agent. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/interpreter.h"
#include "agent/lifecycle.h"
#include "agent/start_stop.h"

enum {
    TIMEOUT_US = 3000000,
    STEP_US = 1000
};

struct thread_argument {
    struct agent_handshake *handshake;
    pthread_t loader; /* still runs code in the handshake's mapping, so it must be joined before that is unmapped */
};

static void fail(struct agent_handshake *handshake, const char *what)
{
    snprintf(handshake->message, sizeof handshake->message, "%s: %m", what);
    handshake->stage = STAGE_FAILED;
}

static bool await_confirmation(struct agent_handshake *handshake)
{
    handshake->stage = STAGE_REGION_READY;
    for (int waited = 0; handshake->stage != STAGE_CONFIRMED && waited < TIMEOUT_US; waited += STEP_US) usleep(STEP_US);
    return handshake->stage == STAGE_CONFIRMED;
}

/* The process makes the region, and pyprof opens it through /proc: that works across users and namespaces. */
static struct agent_header *obtain_region(struct agent_handshake *handshake)
{
    int fd = handshake->region_fd = agent_region_create(handshake->body_size);
    struct agent_header *region = fd >= 0 ? lifecycle_map(fd, NULL) : NULL;
    if (!region) fail(handshake, "it cannot make room for the results");
    if (region) region->body_size = handshake->body_size;
    bool confirmed = region && await_confirmation(handshake);
    if (fd >= 0) close(fd);
    if (region && !confirmed) lifecycle_refuse(region, "the agent gave up waiting for pyprof; try again");
    return confirmed ? region : NULL;
}

static void await_detach(struct agent_header *header)
{
    for (uint32_t word; (word = header->liveness) & FUTEX_TID_MASK;)
        if (atomic_compare_exchange_strong(&header->liveness, &word, word | FUTEX_WAITERS))
            syscall(SYS_futex, &header->liveness, FUTEX_WAIT, word | FUTEX_WAITERS, NULL);
}

static void start_agent(struct agent_header *header)
{
    while (lifecycle_is_wanted(header) && header->state == AGENT_WAITING) {
        enum start_stop outcome = start_stop_from_outside(&header->runtime);
        if (outcome == START_STOP_DEFERRED)
            atomic_compare_exchange_strong(&header->state, &(uint32_t){AGENT_WAITING}, AGENT_STARTING);
        if (outcome == START_STOP_DONE || outcome == START_STOP_DEFERRED) return;
        usleep(STEP_US);
    }
}

static void stop_agent(struct agent_header *header)
{
    await_detach(header);
    enum start_stop outcome;
    while ((outcome = start_stop_from_outside(&header->runtime)) == START_STOP_CONTENDED) usleep(STEP_US);
    if (outcome != START_STOP_DONE) header->state = AGENT_STOPPING;
}

static void control_agent(struct agent_header *region)
{
    struct agent_header *header = lifecycle_map_header(region, NULL);
    if (!header) return;
    madvise(header, AGENT_BODY_OFFSET, MADV_DONTFORK);
    interpreter_locate((void *)header->interpreter_code);
    lifecycle_count_control_threads(1);
    if (lifecycle_set_pending(region)) {
        start_agent(header);
        if (header->state != AGENT_FAILED) stop_agent(header);
    }
    start_stop_deinit(&header->runtime);
    lifecycle_count_control_threads(-1);
    munmap(header, AGENT_BODY_OFFSET);
}

static void *run_control_thread(void *argument)
{
    struct thread_argument thread_argument = *(struct thread_argument *)argument;
    free(argument);
    prctl(PR_SET_NAME, "pyprof-agent");
    pthread_detach(pthread_self());
    pthread_join(thread_argument.loader, NULL);
    struct agent_header *region = obtain_region(thread_argument.handshake);
    if (!region) return NULL; /* keep the mapping: pyprof, or the thread that it stopped, may still use it */
    munmap((void *)thread_argument.handshake->mapping, thread_argument.handshake->mapping_size);
    control_agent(region);
    return NULL;
}

/* Returns true if it has started the control thread, which joins the caller. Otherwise the message says why not. */
__attribute__((visibility("default"))) bool pyprof_enter(struct agent_handshake *handshake);

bool pyprof_enter(struct agent_handshake *handshake)
{
    if (strcmp(handshake->release, PYPROF_VERSION) != 0) {
        strcpy(handshake->message, "it holds the agent of pyprof " PYPROF_VERSION "; use that release, or restart it");
        return false;
    }
    struct thread_argument *thread_argument = malloc(sizeof *thread_argument);
    if (thread_argument) *thread_argument = (struct thread_argument){handshake, pthread_self()};
    pthread_t control_thread;
    if (thread_argument && (errno = pthread_create(&control_thread, NULL, run_control_thread, thread_argument)) == 0)
        return true;
    fail(handshake, "it cannot start a thread");
    free(thread_argument);
    return false;
}
