/* One capture from start to end: feeding the resolver, taking signals, and seeing a launched command out. */
#pragma once

#include "capture/capture.h"
#include "os/witness.h"
#include "resolve/resolver.h"

struct session {
    struct capture capture;
    struct resolver *resolver;
    struct witness witness; /* only with a launched command */
    int signals;
    int64_t stop_requested_at;
};

/* From here on, the signals that would end pyprof end the sampling instead, and are passed on to a launched command. */
bool session_init(struct session *session, struct capture_options *options, struct resolver *resolver,
                  struct error *error);
void session_deinit(struct session *session);

/* Waits a moment, and resolves what has been captured. Returns false once sampling is over and all is resolved. */
bool session_pump(struct session *session);

/* Waits for the launched command and returns its status, or -1 if that was lost. */
int session_await_command(struct session *session);
/* Sends it SIGTERM, and after a grace period SIGKILL. */
void session_end_command(struct session *session);
