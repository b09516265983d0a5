/* A capture as pyprof's main process sees it: it starts the sampler process, and reads what that sends. */
#pragma once

#include "sampler/sampler.h"

struct capture {
    struct stream *stream;
    struct sampler_status *status;
    process_id sampler;
    int channel; /* readable when the status has changed: then call capture_acknowledge() */
    bool sampler_lost;
};

bool capture_init(struct capture *capture, const struct capture_options *options, struct error *error);
/* Lets the sampler process end, and returns within a bounded time. A launched command that still runs goes on. */
void capture_deinit(struct capture *capture);

/* If the sampler has died, this finishes the capture in its place, as failed. */
void capture_acknowledge(struct capture *capture);
void capture_request_stop(struct capture *capture);
/* Kills a sampler that does not answer, and finishes the capture as failed. */
void capture_abandon(struct capture *capture);
