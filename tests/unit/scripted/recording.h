/* Running the real sampler process on the scripted platform, and summing up the records that it sends. */
#pragma once

#include "../core/check.h"
#include "machine.h"
#include "sampler/sampler.h"

#define MS MILLISECOND

struct scenario {
    const struct step *script;
    const char *program; /* in which the script starts; "python" if NULL */
    /* The rate is 1000 if it is 0. With a `pid`, the script runs for `attach_after` before the sampler starts. */
    struct capture_options options;
    int64_t attach_after;
    bool no_subprocesses;
    struct machine_traits traits;
};

struct recorded_sample {
    struct record_sample record;
    const char *function;
};

struct recording {
    struct sampler_status status;
    int64_t length;
    VEC(struct recorded_sample) samples;
    struct sample_weights unsampled;
    /* In the order of the records, with commas between: "PID TITLE" for a root and else "PARENT>PID TITLE". */
    char *processes;
    char *ended_processes; /* "PID" */
    char *thread_names;    /* "TID NAME" */
};

/* The result is valid until the next call, and so is `machine`, as the sampler left it. */
const struct recording *record_scenario(struct scenario scenario);
/* Takes the script, and then any other members by name. */
#define RECORD(...) record_scenario((struct scenario){.script = __VA_ARGS__})

/* Sums of samples. A `function` of NULL stands for all. */
struct sample_weights weights_of(const struct recording *recording, const char *function);
struct sample_weights weights_in_state(const struct recording *recording, const char *function, enum wait_kind state);
struct sample_weights weights_of_process(const struct recording *recording, process_id pid);

#define assert_near(value, expected, margin) \
    assert_in_range(value, (expected) > (margin) ? (expected) - (margin) : 0, (expected) + (margin))

/* The engine of the present run. */
const struct engine *recording_engine(void);
/* Runs the tests with each engine that polls, and with several seeds for the times of the ticks. */
int run_with_each_engine(const struct CMUnitTest *tests, size_t count);
