/*
 * A helper process: pyprof's own executable, started again with an internal argument. The two processes share a
 * channel and one block of memory. That block has another address in each of them, so it must hold no pointers.
 *
 * The helper has pyprof's privileges, environment and limits, and the files that pyprof inherited. Interrupts do not
 * affect it, and it goes on if pyprof dies: it then finds the channel closed. If pyprof's file gives it
 * privileges, the helper is only a fork, and main() refuses the internal argument from anyone else.
 */
#pragma once

#include "platform/events.h"
#include "platform/ids.h"
#include "util/error.h"

struct helper_options {
    const char *argument; /* the helper's argv[1], by which main() knows it */
    size_t shared_size;
    char *const *words; /* more arguments, ended by NULL; or NULL */
    FILE *file;         /* for the helper to write to; or NULL */
    bool is_brief;      /* so the time to load the program again would show, and a platform that can fork does that */
};

/* Each of the two processes has one. */
struct helper {
    struct helper_options options;
    process_id pid;              /* of the helper; 0 in the helper itself */
    struct event_source channel; /* ready when there is something to receive, or the other end is closed */
    void *shared;                /* zeros at first; a page takes memory only once it is used */
};

/* For pyprof. After a failure there is nothing to deinit. */
bool helper_start(struct helper *helper, struct helper_options options, struct error *error);
/* Closes the channel in the helper's direction only. */
void helper_finish_sending(const struct helper *helper);
void helper_kill(const struct helper *helper);
/* With `waits`, it returns only once the helper has ended. */
void helper_deinit(struct helper *helper, bool waits);

/* For the helper, with the arguments of main(). It fails if pyprof has ended. */
bool helper_connect(struct helper *helper, char *const *argv, size_t shared_size);

/* For both. They wait until all the bytes have passed, and fail if the other end is closed. */
bool helper_send(const struct helper *helper, const void *bytes, size_t size);
bool helper_receive(const struct helper *helper, void *bytes, size_t size);
