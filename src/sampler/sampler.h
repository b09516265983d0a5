/*
 * The sampler process. It runs the engine out of the terminal's reach, so that neither Ctrl-Z nor the death of pyprof
 * can catch a thread in the middle of a stop. It is also the parent of a launched command, because Yama's default
 * policy lets a process trace its descendants only.
 */
#pragma once

#include "sampler/options.h"
#include "sampler/stream.h"

enum sampler_phase {
    SAMPLER_STARTING,
    SAMPLER_SAMPLING,
    SAMPLER_FINISHED, /* all records are in the stream */
};

enum sampler_end {
    END_REQUESTED,
    END_DURATION,
    END_TARGET_EXITED,
    END_FAILED,
};

enum {
    SAMPLER_LISTED_ENDS = 16
};

struct process_end {
    process_id pid;
    int64_t time;
};

/* In shared memory. Only the sampler writes it, and it sends a byte after each change of phase or of command_status. */
struct sampler_status {
    _Atomic int phase;
    enum sampler_end end;
    struct error error; /* with END_FAILED */
    process_id pid;
    int64_t started_at, finished_at;
    _Atomic int command_status;                   /* as a shell gives it; -1 while there is none */
    struct process_end ends[SAMPLER_LISTED_ENDS]; /* the first of the named processes that ended while sampled */
    size_t end_count;
    _Atomic bool follows_survivors; /* all of those have ended, and sampling goes on for their descendants */
    bool outlives_pyprof;           /* set before it closes the channel */
    struct capture_counts counts;
};

/* Samples until a byte arrives on `channel`, and returns once it is closed. All signals must be blocked. */
void sampler_run(const struct capture_options *options, struct stream *stream, struct sampler_status *status,
                 int channel);
