/* A capture as pyprof's main process sees it: it starts the sampler process, and reads what that sends. */
#pragma once

#include "platform/helper.h"
#include "sampler/sampler.h"
#include "sampler/stream.h"

/* All zeros is the initial state. */
struct capture {
    struct helper sampler; /* its channel is ready when the status has changed: then call capture_acknowledge() */
    struct sampler_status *status;
    struct stream *stream;
    bool sampler_lost;
};

/* The sampler process samples, unless it is given another `job`, to which `settings` are copied. */
bool capture_init(struct capture *capture, const struct capture_options *options, const struct sampler_job *job,
                  const void *settings, struct error *error);
/* Lets the sampler process end, and returns within a bounded time. A launched command that still runs goes on. */
void capture_deinit(struct capture *capture);

/* If the sampler process has died, this marks the capture as finished and failed. */
void capture_acknowledge(struct capture *capture);
void capture_request_stop(struct capture *capture);
/* Kills a sampler process that does not answer, and marks the capture as finished and failed. */
void capture_abandon(struct capture *capture);
