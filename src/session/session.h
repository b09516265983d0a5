/* One capture from start to end: feeding the resolver, taking signals, and seeing a launched command out. */
#pragma once

#include <poll.h>

#include "resolve/resolver.h"
#include "sampler/capture.h"
#include "session/supervisor.h"

struct session {
    struct capture capture;
    struct resolver *resolver;
    struct supervisor supervisor;
    int64_t stop_requested_at;
    struct pollfd watched; /* the caller's, or -1: its events cut a wait short, and its hanging up ends the sampling */
};

/* Sets up the escort too. */
bool session_init(struct session *session, struct capture_options *options, bool captures_output,
                  struct resolver *resolver, struct error *error);
void session_deinit(struct session *session);

/* Waits a moment, and resolves what has been captured. Returns false once sampling is over and all is resolved. */
bool session_pump(struct session *session);
/* Asks the sampling to end. Go on pumping. */
void session_stop(struct session *session);

/* Writes to stdout. A signal cuts short the wait for a reader that has stalled. Returns false, with errno, on failure.
 */
bool session_print(const struct session *session, const char *text);

/* Sees a launched command out, and returns pyprof's exit status. */
int session_finish(struct session *session, enum exit_policy policy, bool succeeded);
