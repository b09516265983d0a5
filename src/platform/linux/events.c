#include "platform/events.h"

#include <limits.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "platform/clock.h"
#include "platform/linux/signals.h"
#include "util/alloc.h"
#include "util/macros.h"

struct event_source events_of_file(FILE *file, enum event_kind kind)
{
    return (struct event_source){.kind = kind, .handle = fileno(file)};
}

struct event_source events_open_children(void)
{
    sigset_t child = signals_only(SIGCHLD);
    signal(SIGCHLD, SIG_DFL); /* while it is ignored, the kernel reaps children and announces no stops */
    sigprocmask(SIG_BLOCK, &child, NULL);
    return (struct event_source){.kind = EVENT_CHILD, .handle = signalfd(-1, &child, SFD_CLOEXEC)};
}

void events_close(struct event_source *source)
{
    if (EXCHANGE(source->kind, EVENT_NEVER) != EVENT_NEVER) close((int)source->handle);
}

bool events_wait(struct event_source *const *sources, size_t count, int64_t deadline)
{
    static const short wanted[] = {[EVENT_INPUT] = POLLIN, [EVENT_ROOM] = POLLOUT, [EVENT_CHILD] = POLLIN};
    struct pollfd few[8];
    AUTO_FREE struct pollfd *many = count > ARRAY_LENGTH(few) ? alloc_zeroed(count, sizeof *many) : NULL;
    struct pollfd *fds = many ? many : few;
    for (size_t i = 0; i < count; i++)
        fds[i] = (struct pollfd){sources[i]->kind ? (int)sources[i]->handle : -1, wanted[sources[i]->kind], 0};
    struct timespec timeout = clock_timespec(deadline - clock_now());
    int ready = ppoll(fds, count, deadline == EVENTS_NO_DEADLINE ? NULL : &timeout, NULL);
    for (size_t i = 0; i < count; i++) {
        sources[i]->ready = fds[i].revents;
        sources[i]->hung_up = fds[i].revents & (POLLHUP | POLLERR | POLLNVAL);
        if (sources[i]->ready && sources[i]->kind == EVENT_CHILD) events_wait_for_child(0);
    }
    return ready > 0;
}

void events_wait_for_child(int64_t timeout)
{
    signals_take(SIGCHLD, timeout);
}

ptrdiff_t events_write(const struct event_source *file, const void *bytes, size_t size)
{
    return write((int)file->handle, bytes, MIN(size, PIPE_BUF));
}
