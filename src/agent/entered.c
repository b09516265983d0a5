/* Starting in a running process. A thread of ours stays for as long as pyprof does, asleep, to take the hooks out. */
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
    PATIENCE_US = 3000000,
    STEP_US = 1000
};

struct handover {
    struct agent_entrance *entrance;
    pthread_t loader; /* runs code in the entrance's mapping */
};

static void fail(struct agent_entrance *entrance, const char *what)
{
    snprintf(entrance->message, sizeof entrance->message, "%s: %m", what);
    entrance->stage = STAGE_FAILED;
}

static bool await_host(struct agent_entrance *entrance)
{
    entrance->stage = STAGE_OFFERED;
    for (int waited = 0; entrance->stage != STAGE_TAKEN && waited < PATIENCE_US; waited += STEP_US) usleep(STEP_US);
    return entrance->stage == STAGE_TAKEN;
}

/* The process makes the region, and pyprof opens it through /proc: that works across users and namespaces. */
static struct agent_header *obtain_region(struct agent_entrance *entrance)
{
    int fd = entrance->region_fd = agent_region_create(entrance->body_size);
    struct agent_header *region = fd >= 0 ? lifecycle_map(fd) : NULL;
    if (!region) fail(entrance, "it cannot make room for the results");
    if (region) region->body_size = entrance->body_size;
    bool taken = region && await_host(entrance);
    if (fd >= 0) close(fd);
    if (region && !taken) lifecycle_refuse(region, "the agent gave up waiting for pyprof; try again");
    return taken ? region : NULL;
}

static void await_departure(struct agent_header *header)
{
    for (uint32_t word; (word = header->presence) & FUTEX_TID_MASK;)
        if (atomic_compare_exchange_strong(&header->presence, &word, word | FUTEX_WAITERS))
            syscall(SYS_futex, &header->presence, FUTEX_WAIT, word | FUTEX_WAITERS, NULL);
}

static void see_in(struct agent_header *header)
{
    while (lifecycle_is_wanted(header) && header->state == AGENT_WAITING) {
        enum start_stop start_stop = start_stop_from_outside(&header->runtime);
        if (start_stop == START_STOP_DEFERRED)
            atomic_compare_exchange_strong(&header->state, &(uint32_t){AGENT_WAITING}, AGENT_ARMED);
        if (start_stop == START_STOP_DONE || start_stop == START_STOP_DEFERRED) return;
        usleep(STEP_US);
    }
}

static void see_out(struct agent_header *header)
{
    await_departure(header);
    enum start_stop start_stop;
    while ((start_stop = start_stop_from_outside(&header->runtime)) == START_STOP_CONTENDED) usleep(STEP_US);
    if (start_stop != START_STOP_DONE) header->state = AGENT_LEAVING;
}

static void watch(struct agent_header *region)
{
    struct agent_header *header = lifecycle_mirror(region, NULL);
    if (!header) return;
    madvise(header, AGENT_BODY_OFFSET, MADV_DONTFORK);
    interpreter_locate((void *)header->interpreter_code);
    lifecycle_count_watchers(1);
    if (lifecycle_offer(region)) {
        see_in(header);
        if (header->state != AGENT_FAILED) see_out(header);
    }
    start_stop_deinit(&header->runtime);
    lifecycle_count_watchers(-1);
    munmap(header, AGENT_BODY_OFFSET);
}

static void *run_watcher(void *argument)
{
    struct handover handover = *(struct handover *)argument;
    free(argument);
    prctl(PR_SET_NAME, "pyprof-agent");
    pthread_detach(pthread_self());
    pthread_join(handover.loader, NULL);
    struct agent_header *region = obtain_region(handover.entrance);
    if (!region) return NULL; /* the mapping stays: the borrowed thread, or pyprof, may yet use it */
    munmap((void *)handover.entrance->mapping, handover.entrance->mapping_size);
    watch(region);
    return NULL;
}

/* Returns whether another thread will join the caller. If not, the message says why. */
__attribute__((visibility("default"))) bool pyprof_enter(struct agent_entrance *entrance);

bool pyprof_enter(struct agent_entrance *entrance)
{
    if (strcmp(entrance->release, PYPROF_VERSION) != 0) {
        strcpy(entrance->message, "it holds the agent of pyprof " PYPROF_VERSION "; use that release, or restart it");
        return false;
    }
    struct handover *handover = malloc(sizeof *handover);
    if (handover) *handover = (struct handover){entrance, pthread_self()};
    pthread_t watcher;
    if (handover && (errno = pthread_create(&watcher, NULL, run_watcher, handover)) == 0) return true;
    fail(entrance, "it cannot start a thread");
    free(handover);
    return false;
}
