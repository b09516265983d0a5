/* The files and filters of the commands that read stored profiles. */
#pragma once

#include "cli/flags.h"
#include "profile/filter.h"

/* The keys of filter_flags. */
enum {
    FILTER_KEYS = FLAG_LONG_ONLY + 512
};

extern const struct flag filter_flags[];
bool filter_flags_apply(struct filter *filter, int key, const char *value, struct error *error);

struct inputs {
    const char *const *paths; /* - is stdin */
    size_t count;
    const struct filter *filter;
    bool tells_notes; /* on stderr, for an output that has no place for them */
};

struct inputs_outcome {
    bool damaged;    /* the only file, and more than merely cut short */
    bool leaves_out; /* a file was skipped, or is no whole recording, so the profile cannot take its place */
    bool shows_threads, shows_processes;
    bool prefers_cost; /* a format with one weight should show that, not the usual one */
};

/* Joins the files into a new profile. Warns on stderr of one that is not whole, and skips a bad one among several. */
bool inputs_read(struct inputs wanted, struct profile *profile, struct inputs_outcome *outcome, struct error *error);

enum inputs_pair {
    PAIR_READ,
    PAIR_FAILED,
    PAIR_LACKS_SECOND, /* the one file has no two columns; the error is not set */
};

/* Reads two whole files, or the two columns of one, into new profiles that count in the same way. */
enum inputs_pair inputs_read_pair(struct inputs wanted, struct profile *before, struct profile *after,
                                  struct error *error);
