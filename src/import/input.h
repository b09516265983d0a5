/* A stored profile, in any format that pyprof reads. Its contents tell which. */
#pragma once

#include <stdio.h>

#include "profile/join.h"
#include "profile/recording/reader.h"

struct input {
    const char *name; /* for messages */
    byte_buffer bytes;
    int64_t start; /* as in a profile */

    /* Known once it is joined: */
    enum recording_state state;
    bool shows_threads, shows_processes; /* its stacks began with them */
};

/* Reads the whole file, unless its beginning shows that it is no profile. Deinitialise the input either way. */
bool input_init(struct input *input, FILE *file, const char *name, struct error *error);
void input_deinit(struct input *input);

/* A recording that is not whole gives what it can, and a note that says so. */
bool input_join(struct input *input, struct join *join, struct error *error);
/* What to say of an input that is not whole, on the heap. */
char *input_warning(const struct input *input);
