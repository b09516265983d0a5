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
    bool damaged; /* more than merely cut short */
    bool shows_threads, shows_processes;
};

/* Joins the files into a new profile. Warns on stderr of one that is not whole. */
bool inputs_read(struct inputs wanted, struct profile *profile, struct inputs_outcome *outcome, struct error *error);
