/* Writing a profile in a file format. A new format is one file, and one row in export.c. */
#pragma once

#include <stdio.h>

#include "export/options.h"

struct export_format {
    const char *name;      /* as after -f */
    const char *extension; /* with its dot, or "" if only -f can choose it */
    bool needs_timeline;   /* which also needs each thread kept separate, with its name */
    bool shows_source;
    bool lacks_notes; /* the format has no place for the profile's notes */
    bool grows;       /* it holds each sample, and is written during the run: see profile/recording/writer.h */
    /* Write errors set the stream's error flag. */
    void (*write)(FILE *out, const struct profile *profile, const struct export_options *options);
};

/* The default comes first. Ends with a NULL name. */
extern const struct export_format export_formats[];

/* Both ignore case, and return the first match, or NULL. */
const struct export_format *export_format_named(const char *name);
const struct export_format *export_format_for_path(const char *path);

/* Whether a file in this format would hold any of the profile's source. */
bool export_holds_source(const struct export_format *format, const struct profile *profile,
                         const struct export_options *options);
