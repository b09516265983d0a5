/* A stored profile, in any format that pyprof reads. Its contents tell which. */
#pragma once

#include <stdio.h>

#include "import/importers.h"
#include "profile/join.h"

struct input {
    const char *name;      /* for messages */
    int64_t start;         /* as in a profile */
    byte_buffer recording; /* pyprof's own file, which is read as it is joined */
    struct import import;  /* any other; and the warnings for both */
    bool is_damaged;       /* more than merely cut short; known once it is joined */
};

/* Reads the whole file, unless its beginning shows that it is no profile. Deinitialise the input either way. */
bool input_init(struct input *input, FILE *file, const char *name, struct error *error);
void input_deinit(struct input *input);

struct input_choices {
    int decimals;      /* samples count 10 to this power for each one; no less than the import's own */
    bool first_column; /* of a file that has two */
};

enum input_result {
    INPUT_JOINED,     /* a recording that is not whole gives what it can, and a warning */
    INPUT_UNREADABLE, /* the join is as it was */
    INPUT_CLASHES,    /* it cannot be joined with the files before it */
};

enum input_result input_join(struct input *input, struct input_choices choices, struct join *join, struct error *error);
