/* The options of every command that writes a profile. */
#pragma once

#include "cli/flags.h"
#include "session/output_set.h"

/* The keys of output_flags without a letter. */
enum {
    OUTPUT_KEY_WEIGHT = FLAG_LONG_ONLY + 256,
    OUTPUT_KEY_NOLINENO,
    OUTPUT_KEY_FULL_FILENAMES,
    OUTPUT_KEY_BY,
    OUTPUT_KEY_CALLERS,
    OUTPUT_KEY_LIMIT,
    OUTPUT_KEY_NO_SOURCE,
    OUTPUT_KEY_ARGUMENTS,
};

extern const struct flag output_flags[];

/* Takes any key of output_flags. */
bool output_options_apply(struct output_set *outputs, int key, const char *value, struct error *error);
