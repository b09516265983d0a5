/*
 * The sampler process, and what pyprof's main process shares with it. It runs the engine apart from the terminal, so
 * that neither Ctrl-Z nor the death of pyprof can leave a thread stopped. It is also the parent of a launched command,
 * because Yama's default policy lets a process trace its descendants only.
 */
#pragma once

#include "sampler/engine.h"

#define SAMPLER_ARGUMENT "--internal-sampler"

/*
 * The first message to the sampler process. Every pointer in it is NULL: the command comes as the process's arguments,
 * and the items of `more_pids` follow the message, and then a job's settings. After that, a byte asks it to stop.
 */
struct sampler_request {
    struct capture_options options;
    size_t engine, fallback; /* from engine_number() */
};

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
    SAMPLER_LISTED_ENDS = 16,
    SAMPLER_STREAM_SIZE = 128 << 20
};

struct process_end {
    process_id pid;
    int64_t time;
};

/* The sampler process writes it, and sends a byte after each change of `phase` or of `command_status`. */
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

struct sampler_memory {
    struct sampler_status status;
    _Alignas(64) uint8_t stream[SAMPLER_STREAM_SIZE];
};

/* Work that the sampler process does once in place of sampling, after it has attached to the processes. */
struct sampler_job {
    const char *argument; /* in place of SAMPLER_ARGUMENT */
    size_t settings_size; /* the settings must hold no pointers */
    /* Returns the state for the other three, which are as in struct engine. */
    void *(*run)(const struct engine_context *context, const void *settings);
    bool (*wind_down)(void *state);
    bool (*must_hold_on)(void *state);
    void (*destroy)(void *state);
};

/* The sampler process's main(), for when argv[1] is SAMPLER_ARGUMENT and `job` is NULL, or argv[1] is the job's. */
_Noreturn void sampler_main(char *const *argv, const struct sampler_job *job);
