/* Waiting for the first of several things: input, room to write, a child's change of state, or a moment in time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define EVENTS_NO_DEADLINE INT64_MAX

enum event_kind {
    EVENT_NEVER,
    EVENT_INPUT,  /* there is something to read */
    EVENT_ROOM,   /* there is room to write */
    EVENT_HANGUP, /* only that the other end has gone */
    EVENT_CHILD,  /* a child has ended, or a traced thread has stopped; one event may stand for several */
};

/* All zeros is a source that is never ready. */
struct event_source {
    enum event_kind kind;
    intptr_t handle;     /* the system's own; portable code only passes it on */
    bool ready, hung_up; /* at the latest wait; a source that has hung up is ready too, and stays so */
};

/* A source for a file, pipe or terminal, which stays the caller's. What the C library has buffered does not count. */
struct event_source events_of_file(FILE *file, enum event_kind kind);
/* The source of EVENT_CHILD. A process opens at most one, and does so before it starts a child. */
struct event_source events_open_children(void);
/* Closes a source that its holder owns. It is then never ready. */
void events_close(struct event_source *source);

/*
 * Waits until a source is ready or clock_now() reaches the deadline, and returns whether one is ready. It may return
 * false early. With up to 8 sources it allocates nothing.
 */
bool events_wait(struct event_source *const *sources, size_t count, int64_t deadline);
#define EVENTS_WAIT(deadline, ...)                      \
    events_wait((struct event_source *[]){__VA_ARGS__}, \
                sizeof((struct event_source *[]){__VA_ARGS__}) / sizeof(struct event_source *), deadline)
/* Waits for EVENT_CHILD alone, for at most `timeout` nanoseconds. It works even after that source has been closed. */
void events_wait_for_child(int64_t timeout);

/* Writes as much as a file takes without waiting, once it has had EVENT_ROOM. Returns how much, or -1 with errno. */
ptrdiff_t events_write(const struct event_source *file, const void *bytes, size_t size);
