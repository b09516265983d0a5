/* One sampling run, for `record` and `top`: it starts the sampler process, and feeds its records to the resolver. */
#pragma once

#include "resolve/resolver.h"
#include "session/supervisor.h"

struct session {
    struct capture capture;
    struct resolver *resolver;
    struct event_loop loop;
    FILE *command_output; /* NULL unless the command's output is captured */
    int64_t stop_requested_at;
    /* The caller may set it. When it is ready, session_pump() returns early. When it hangs up, the sampling ends. */
    struct event_source watched;
};

/* With `captures_output`, a launched command gets no input, and its output is shown only if it fails. */
bool session_init(struct session *session, struct capture_options *options, bool captures_output,
                  struct resolver *resolver, struct error *error);
void session_deinit(struct session *session);

/* Resolves what has been captured, and waits a moment. Returns false once sampling is over and all is resolved. */
bool session_pump(struct session *session);
/* Asks the sampling to end. Go on calling session_pump(). */
void session_stop(struct session *session);

/* Writes to stdout. An interrupt ends the wait for a reader that has stalled. On failure, errno says why. */
bool session_print(const struct session *session, const char *text);

/* Applies the policy to a launched command, and returns pyprof's exit status. */
int session_finish(struct session *session, enum exit_policy policy, bool succeeded);
