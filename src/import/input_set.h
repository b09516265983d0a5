/* Reading the files that `report`, `merge` or `diff` is given into profiles, through a filter. */
#pragma once

#include "profile/filter.h"
#include "util/error.h"

struct input_set {
    const char *const *paths; /* - is stdin */
    size_t count;
    const struct filter *filter;
    bool prints_notes; /* on stderr, for an output that has no place for them */
};

struct input_set_outcome {
    bool damaged;    /* there was one file, and it is corrupt rather than just cut short */
    bool leaves_out; /* a file was skipped or is no complete recording, so the result must not overwrite it */
    bool shows_threads, shows_processes;
    bool prefers_cost; /* a format with one weight should show the profile's `cost`, not the default weight */
};

/* Joins the files into a new profile. Warns on stderr of an incomplete one, and skips a bad one among several. */
bool input_set_read(struct input_set set, struct profile *profile, struct input_set_outcome *outcome,
                    struct error *error);

enum input_set_pair {
    PAIR_READ,
    PAIR_FAILED,
    PAIR_LACKS_SECOND, /* the one file has no two columns; the error is not set */
};

/* Reads two whole files, or the two columns of one, into new profiles with the same scale. */
enum input_set_pair input_set_read_pair(struct input_set set, struct profile *before, struct profile *after,
                                        struct error *error);
