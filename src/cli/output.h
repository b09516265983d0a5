/* Where a profile goes. A file appears whole or not at all. */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "export/export.h"
#include "util/bytes.h"
#include "util/error.h"

struct output {
    const char *pattern; /* a path with %p, %h, %r and %t, or - for stdout */
    const struct export_format *format;
};

/* What the placeholders stand for. */
struct output_facts {
    pid_t pid;
    time_t start;
    unsigned rotations;
    time_t previous_start; /* after a rotation */
};

/* What a file is to hold. */
struct document {
    const struct export_format *format;
    const struct profile *profile;
    const struct export_options *options;
    struct cursor finished; /* if set, the file as it was made beforehand */
};

/* On the heap. After a rotation, a name that would not be new gets a number: run.2.pyprof. */
char *output_path(const char *pattern, struct output_facts facts);

/* Finds out, without leaving anything behind, whether the path could be written now. */
bool output_check(const char *path, struct error *error);

/* Says on stderr what it wrote. If the path fails, it says why, tries a temporary folder, and returns false. */
bool output_write(const char *path, const struct document *document);

/* The steps of that, for a file that is written bit by bit. It takes the place of an old one at once. */
FILE *output_open(const char *path);
void output_announce(const char *path, const struct export_format *format);
void output_rescue(const struct document *document);
