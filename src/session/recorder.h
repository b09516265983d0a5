/*
 * The outputs of a run that is still going: recordings grow as it goes, and a rotation starts every file afresh.
 *
 * Other formats are written only at the end. If no output is a recording, a long run therefore keeps one until then,
 * the journal, so that `kill -9` leaves something to read.
 */
#pragma once

#include "profile/recording/writer.h"
#include "session/output_set.h"

struct live_file {
    struct atomic_file file;
    bool failed;
    bool is_readable; /* it holds samples, and has not been removed or overwritten */
    bool was_moved;   /* to $TMPDIR */
};

/* Set `outputs`, `profile` and `facts`, and leave the rest zero. */
struct recorder {
    struct output_set *outputs;
    struct profile *profile;
    struct output_facts facts;

    struct recording_writer *writer;
    FILE *buffer; /* what the writer has produced and the files do not have yet */
    char *buffered;
    size_t buffered_size;
    bool has_samples;
    int64_t period_end; /* since the run began */

    VEC(struct live_file) live;
    struct live_file journal; /* its path is NULL until it is opened */
    bool begun, failed;
    bool partial; /* the profile lacks samples that the recordings hold */
};

/* Opens the recordings. Failures are reported on stderr, and set `failed`. */
void recorder_begin(struct recorder *recorder);
void recorder_add(struct recorder *recorder, uint64_t time, const struct profile_entry *sample);
/* After this the recordings can be read up to the profile's duration, even if pyprof is killed. */
void recorder_flush(struct recorder *recorder);
/* Call it before dropping the profile's stacks: after a flush, and only if nothing has failed. */
void recorder_release_stacks(struct recorder *recorder);
/* Ends the recordings, and writes the other outputs. */
void recorder_finish(struct recorder *recorder);
/*
 * Whether a multiple of `period` has passed since the last call. `elapsed` counts from the start of the run. Never true
 * with a `period` of 0, or once the run has reached its `limit`, which is 0 if it has none.
 */
bool recorder_period_has_ended(struct recorder *recorder, int64_t elapsed, int64_t period, int64_t limit);
/* Finishes, moves the profile's start to its end, and begins the next files. The caller then drops its stacks. */
void recorder_rotate(struct recorder *recorder);
/* Call it before the profile is freed, whether or not the recorder has finished. */
void recorder_deinit(struct recorder *recorder);
