/* From the pattern after -o to a file's name. Every string that is returned is on the heap. */
#pragma once

#include <stdbool.h>
#include <time.h>

#include "platform/ids.h"

/* What the placeholders stand for. */
struct output_facts {
    process_id pid;
    time_t start;
    unsigned rotations;
    time_t previous_start; /* after a rotation */
};

/* After a rotation, a name that would not be new gets a number: run.2.pyprof. */
char *output_name_expand(const char *pattern, struct output_facts facts);
/* The pattern that stands for this very text. */
char *output_name_escape(const char *text);
/* The pattern for a file that the user did not name, without its extension: `PID-TIME`, or else `PROGRAM-TIME`. */
char *output_name_default_stem(process_id pid, char *const *command);
/* The name to try when so many before it were taken: run.pyprof, run-2.pyprof, run-3.pyprof. */
char *output_name_alternative(const char *path, unsigned taken);
/* A name in $TMPDIR, which may be taken. */
char *output_name_temporary(const char *extension);

/* The descriptor that a path such as - or /dev/fd/3 stands for, or -1. */
int output_name_descriptor(const char *path);
/* Whether it is that, a pipe or a device. */
bool output_name_is_stream(const char *path);
