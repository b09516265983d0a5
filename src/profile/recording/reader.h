/*
 * Reading a .pyprof file, in two passes: first all but the samples, then the samples. So a filter knows each thread's
 * last name before it sees the first sample, and no sample has to be kept.
 */
#pragma once

#include "profile/profile.h"
#include "profile/recording/format.h"
#include "util/bytes.h"
#include "util/error.h"

enum recording_state {
    RECORDING_WHOLE,
    RECORDING_CUT,     /* it ends early */
    RECORDING_DAMAGED, /* from some point on */
    RECORDING_JOINED,  /* more data follows its end */
};

struct recording_reader {
    struct cursor file;
    struct profile *profile;
    enum recording_state state;
    size_t sample_items; /* how many the first pass found */
    uint64_t table_bytes, sample_bytes;
    bool is_too_large;

    VEC(const char *) strings;
    VEC(uint32_t) frames, stacks;
    size_t column_count;
    enum weight columns[RECORDING_MOST_COLUMNS]; /* WEIGHT_COUNT for one that only a later release knows */
    bool has_facts;
};

/* Whether the bytes begin as a recording does, however few they are. */
bool recording_recognise(struct cursor file);
/* The recording's start time, as in struct profile. It reads only the beginning of the file. */
int64_t recording_start(struct cursor file);

/*
 * Fills a new profile with all but the samples. Fails only if nothing can be read, or the file unpacks past its limit,
 * with a message to follow the file's name. `state` reports lesser faults. Deinitialise the reader either way.
 */
bool recording_reader_init(struct recording_reader *reader, struct cursor file, struct profile *profile,
                           struct error *error);
/* The samples come a few at a time, and may be changed. They refer to the profile, and are not added to it. */
typedef void samples_listener(void *context, struct timed_sample *samples, size_t count);
void recording_reader_replay(struct recording_reader *reader, samples_listener *listener, void *context);
void recording_reader_deinit(struct recording_reader *reader);
