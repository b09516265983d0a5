#include "agent/lifecycle.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "agent/agent_socket.h"
#include "util/macros.h"

#define PAGES __attribute__((aligned(AGENT_BODY_OFFSET)))

union link_shared link_shared PAGES;
union link_gate link_gate PAGES;
void *link_body;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct agent_header *offered, *_Atomic current;
static _Atomic int watchers;
static _Atomic pthread_t forker; /* the thread that holds the lock across a fork */

static size_t size_of(const struct agent_header *region)
{
    return AGENT_BODY_OFFSET + MIN(region->body_size, agent_mapped_size);
}

static struct agent_header *map_at(int fd, void *place)
{
    struct stat file;
    if (fstat(fd, &file) != 0) return NULL;
    size_t size = AGENT_BODY_OFFSET + MIN((size_t)file.st_size - AGENT_BODY_OFFSET, agent_mapped_size);
    void *region = mmap(place, size, PROT_READ | PROT_WRITE, MAP_SHARED | (place ? MAP_FIXED : 0), fd, 0);
    if (region == MAP_FAILED) return NULL;
    madvise(region, size, MADV_DONTDUMP); /* a core dump would fill in every page */
    return region;
}

struct agent_header *lifecycle_map(int fd)
{
    return map_at(fd, NULL);
}

static void unmap(struct agent_header *region)
{
    munmap(region, size_of(region));
}

static struct agent_header *mirror_at(struct agent_header *region, void *place)
{
    void *mirror = mremap(region, 0, AGENT_BODY_OFFSET, MREMAP_MAYMOVE | (place ? MREMAP_FIXED : 0), place);
    return mirror == MAP_FAILED ? NULL : mirror;
}

/* Puts private zeros in the place of whatever is mapped there. */
static void blank(void *start, size_t size)
{
    (void)mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
}

/* Hooks may outlive a visit and read the header, but a mapping of it would keep the whole region alive. */
static void make_header_private(void)
{
    struct agent_header *copy =
        mmap(NULL, AGENT_BODY_OFFSET, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED) return;
    *copy = link_shared.header;
    copy->presence = 0;
    mremap(copy, AGENT_BODY_OFFSET, AGENT_BODY_OFFSET, MREMAP_MAYMOVE | MREMAP_FIXED, &link_shared);
}

void lifecycle_refuse(struct agent_header *region, const char *message)
{
    snprintf(region->message, sizeof region->message, "%s", message);
    region->state = AGENT_FAILED;
    unmap(region);
}

struct agent_header *lifecycle_mirror(struct agent_header *region, void *place)
{
    struct agent_header *mirror = mirror_at(region, place);
    if (!mirror) lifecycle_refuse(region, "it has no room for another mapping");
    return mirror;
}

bool link_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(link_shared.header.message, AGENT_MESSAGE_SIZE, format, arguments);
    va_end(arguments);
    return false;
}

static void vacate(enum agent_state state, bool body_is_free)
{
    struct agent_header *region = current;
    current = NULL;
    make_header_private();
    region->state = state;
    if (body_is_free) unmap(region);
}

static void start(struct agent_header *region)
{
    if (!lifecycle_mirror(region, &link_shared)) return;
    current = region;
    link_body = (char *)region + AGENT_BODY_OFFSET;
    link_gate.open = true;
    if (agent_start()) {
        region->state = AGENT_RUNNING;
    } else {
        link_gate.open = false;
        vacate(AGENT_FAILED, true);
    }
}

static void stop(void)
{
    link_gate.open = false;
    vacate(AGENT_LEFT, agent_stop());
}

static bool needs_gil(void)
{
    return (offered && lifecycle_is_wanted(offered) && offered->needs_gil) || (current && current->needs_gil);
}

bool lifecycle_needs_gil(void)
{
    pthread_mutex_lock(&lock);
    bool needs = needs_gil();
    pthread_mutex_unlock(&lock);
    return needs;
}

bool lifecycle_settle(bool holds_gil)
{
    if (pthread_mutex_trylock(&lock) != 0) return false;
    bool able = holds_gil || !needs_gil();
    if (able && current && !link_active()) stop();
    if (able && offered) {
        struct agent_header *region = offered;
        offered = NULL;
        if (lifecycle_is_wanted(region)) {
            start(region);
        } else {
            region->state = AGENT_LEFT;
            unmap(region);
        }
    }
    pthread_mutex_unlock(&lock);
    return able;
}

void lifecycle_count_watchers(int change)
{
    watchers += change;
}

bool lifecycle_is_unwatched(void)
{
    return current && !watchers;
}

/* Not for ever: a start or stop that runs Python code may be waiting for the GIL that this thread holds. */
static void before_fork(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    if (pthread_mutex_timedlock(&lock, &deadline) == 0) forker = pthread_self();
}

static void after_fork_in_parent(void)
{
    if (forker != pthread_self()) return;
    forker = 0;
    pthread_mutex_unlock(&lock);
}

/* `parent` is still shared with the parent process. */
static int ask_for_own_region(struct agent_header *parent)
{
    if (!parent->follows_forks || !lifecycle_is_wanted(parent)) return -1;
    int fd =
        parent->unanswered ? -1 : agent_socket_request(parent->agent_socket, parent->interpreter_code, parent->serial);
    if (fd < 0 && errno == ETIMEDOUT) parent->unanswered = true;
    if (fd < 0) parent->unfollowed++;
    return fd;
}

/* A private copy of the whole would count against RLIMIT_DATA and strict overcommit, as the shared one does not. */
static void keep_stub(struct agent_header *region, size_t body_size)
{
    size_t kept = MIN(body_size, LINK_STUB_SIZE);
    if (kept < body_size) munmap((char *)link_body + kept, body_size - kept);
    blank(region, AGENT_BODY_OFFSET + kept);
    *region = link_shared.header;
    region->body_size = kept;
}

static void part_from_parent(struct agent_header *region)
{
    size_t body_size = size_of(region) - AGENT_BODY_OFFSET;
    int fd = ask_for_own_region(region);
    make_header_private();
    link_gate.open = fd >= 0 && map_at(fd, region) && mirror_at(region, &link_shared);
    if (fd >= 0) close(fd);
    if (link_gate.open)
        region->state = AGENT_RUNNING;
    else
        keep_stub(region, body_size);
    agent_forked();
}

static void after_fork_in_child(void)
{
    int saved_errno = errno;
    pthread_mutex_init(&lock, NULL);
    forker = 0;
    watchers = 0;
    if (offered) unmap(offered);
    offered = NULL;
    if (current) part_from_parent(current);
    errno = saved_errno;
}

static void prepare_for_forks(void)
{
    blank(&link_gate, sizeof link_gate);
    madvise(&link_gate, sizeof link_gate, MADV_WIPEONFORK);
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

bool lifecycle_offer(struct agent_header *region)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_for_forks);
    pthread_mutex_lock(&lock);
    bool vacant = !link_active() && !(offered && lifecycle_is_wanted(offered));
    if (vacant && offered) unmap(offered);
    if (vacant) offered = region;
    pthread_mutex_unlock(&lock);
    if (!vacant) lifecycle_refuse(region, "another pyprof has its agent in it; wait until that one has finished");
    return vacant;
}
