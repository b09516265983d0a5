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

union agent_shared agent_shared PAGES;
union agent_switch agent_switch PAGES;
void *agent_body;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct agent_header *pending, *_Atomic current;
static _Atomic int control_threads;
static _Atomic pthread_t forking_thread; /* the thread that holds the lock across a fork */

static size_t size_of(const struct agent_header *region)
{
    return AGENT_BODY_OFFSET + MIN(region->body_size, agent_mapped_size);
}

struct agent_header *lifecycle_map(int fd, void *place)
{
    struct stat file;
    if (fstat(fd, &file) != 0) return NULL;
    size_t size = AGENT_BODY_OFFSET + MIN((size_t)file.st_size - AGENT_BODY_OFFSET, agent_mapped_size);
    void *region = mmap(place, size, PROT_READ | PROT_WRITE, MAP_SHARED | (place ? MAP_FIXED : 0), fd, 0);
    if (region == MAP_FAILED) return NULL;
    madvise(region, size, MADV_DONTDUMP); /* a core dump would fill in every page */
    return region;
}

static void unmap(struct agent_header *region)
{
    munmap(region, size_of(region));
}

static struct agent_header *map_header_at(struct agent_header *region, void *place)
{
    void *header = mremap(region, 0, AGENT_BODY_OFFSET, MREMAP_MAYMOVE | (place ? MREMAP_FIXED : 0), place);
    return header == MAP_FAILED ? NULL : header;
}

/* Replaces whatever is mapped there with private, zeroed pages. */
static void map_zeros(void *start, size_t size)
{
    (void)mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
}

/* Hooks may read the header after the agent has stopped, but a shared mapping would keep the whole region alive. */
static void make_header_private(void)
{
    struct agent_header *copy =
        mmap(NULL, AGENT_BODY_OFFSET, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED) return;
    *copy = agent_shared.header;
    copy->liveness = 0;
    mremap(copy, AGENT_BODY_OFFSET, AGENT_BODY_OFFSET, MREMAP_MAYMOVE | MREMAP_FIXED, &agent_shared);
}

void lifecycle_refuse(struct agent_header *region, const char *message)
{
    snprintf(region->message, sizeof region->message, "%s", message);
    region->state = AGENT_FAILED;
    unmap(region);
}

struct agent_header *lifecycle_map_header(struct agent_header *region, void *place)
{
    struct agent_header *header = map_header_at(region, place);
    if (!header) lifecycle_refuse(region, "it has no room for another mapping");
    return header;
}

bool agent_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(agent_shared.header.message, AGENT_MESSAGE_SIZE, format, arguments);
    va_end(arguments);
    return false;
}

static void release_region(enum agent_state state, bool body_is_free)
{
    struct agent_header *region = current;
    current = NULL;
    make_header_private();
    region->state = state;
    if (body_is_free) unmap(region);
}

static void start(struct agent_header *region)
{
    if (!lifecycle_map_header(region, &agent_shared)) return;
    current = region;
    agent_body = (char *)region + AGENT_BODY_OFFSET;
    agent_switch.on = true;
    if (agent_start()) {
        region->state = AGENT_RUNNING;
    } else {
        agent_switch.on = false;
        release_region(AGENT_FAILED, true);
    }
}

static void stop(void)
{
    agent_switch.on = false;
    release_region(AGENT_STOPPED, agent_stop());
}

static bool needs_gil(void)
{
    return (pending && lifecycle_is_wanted(pending) && pending->needs_gil) || (current && current->needs_gil);
}

bool lifecycle_needs_gil(void)
{
    pthread_mutex_lock(&lock);
    bool needs = needs_gil();
    pthread_mutex_unlock(&lock);
    return needs;
}

bool lifecycle_update(bool holds_gil)
{
    if (pthread_mutex_trylock(&lock) != 0) return false;
    bool able = holds_gil || !needs_gil();
    if (able && current && !agent_is_active()) stop();
    if (able && pending) {
        struct agent_header *region = pending;
        pending = NULL;
        if (lifecycle_is_wanted(region)) {
            start(region);
        } else {
            region->state = AGENT_STOPPED;
            unmap(region);
        }
    }
    pthread_mutex_unlock(&lock);
    return able;
}

void lifecycle_count_control_threads(int change)
{
    control_threads += change;
}

bool lifecycle_lacks_control_thread(void)
{
    return current && !control_threads;
}

/* The wait is limited: a start or stop that runs Python code may be waiting for the GIL that this thread holds. */
static void before_fork(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    if (pthread_mutex_timedlock(&lock, &deadline) == 0) forking_thread = pthread_self();
}

static void after_fork_in_parent(void)
{
    if (forking_thread != pthread_self()) return;
    forking_thread = 0;
    pthread_mutex_unlock(&lock);
}

/* `parent` is still shared with the parent process. */
static int ask_for_own_region(struct agent_header *parent)
{
    if (!parent->follows_forks || !lifecycle_is_wanted(parent)) return -1;
    int fd = parent->request_timed_out
                 ? -1
                 : agent_socket_request(parent->agent_socket, parent->interpreter_code, parent->serial);
    if (fd < 0 && errno == ETIMEDOUT) parent->request_timed_out = true;
    if (fd < 0) parent->unfollowed++;
    return fd;
}

/* Keeps only the body's start. Private memory counts against RLIMIT_DATA and strict overcommit; shared does not. */
static void keep_stub(struct agent_header *region, size_t body_size)
{
    size_t kept = MIN(body_size, AGENT_STUB_SIZE);
    if (kept < body_size) munmap((char *)agent_body + kept, body_size - kept);
    map_zeros(region, AGENT_BODY_OFFSET + kept);
    *region = agent_shared.header;
    region->body_size = kept;
}

static void separate_from_parent(struct agent_header *region)
{
    size_t body_size = size_of(region) - AGENT_BODY_OFFSET;
    int fd = ask_for_own_region(region);
    make_header_private();
    agent_switch.on = fd >= 0 && lifecycle_map(fd, region) && map_header_at(region, &agent_shared);
    if (fd >= 0) close(fd);
    if (agent_switch.on)
        region->state = AGENT_RUNNING;
    else
        keep_stub(region, body_size);
    agent_forked();
}

static void after_fork_in_child(void)
{
    int saved_errno = errno;
    pthread_mutex_init(&lock, NULL);
    forking_thread = 0;
    control_threads = 0;
    if (pending) unmap(pending);
    pending = NULL;
    if (current) separate_from_parent(current);
    errno = saved_errno;
}

static void prepare_for_forks(void)
{
    map_zeros(&agent_switch, sizeof agent_switch);
    madvise(&agent_switch, sizeof agent_switch, MADV_WIPEONFORK);
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

bool lifecycle_set_pending(struct agent_header *region)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_for_forks);
    pthread_mutex_lock(&lock);
    bool is_free = !agent_is_active() && !(pending && lifecycle_is_wanted(pending));
    if (is_free && pending) unmap(pending);
    if (is_free) pending = region;
    pthread_mutex_unlock(&lock);
    if (!is_free) lifecycle_refuse(region, "another pyprof has its agent in it; wait until that one has finished");
    return is_free;
}
