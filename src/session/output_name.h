/* From the pattern after -o to a file's name. Every string that is returned is on the heap. */
#pragma once

#include <time.h>

#include "platform/file.h"
#include "platform/ids.h"

/* What the placeholders stand for. */
struct output_facts {
    process_id pid;
    time_t start;
    unsigned rotations;
    time_t previous_start; /* after a rotation */
};

/* After a rotation, a name that would repeat the previous one gets a number: run.2.pyprof. */
char *output_name_expand(const char *pattern, struct output_facts facts);
/* The pattern for a file that the user did not name, without its extension: `PID-TIME`, or else `PROGRAM-TIME`. */
char *output_name_default_stem(process_id pid, char *const *command);
/* The name to try after `taken` names were in use: run.pyprof, run-2.pyprof, run-3.pyprof. */
char *output_name_alternative(const char *path, unsigned taken);
/* A name in $TMPDIR, which may be in use. */
char *output_name_temporary(const char *extension);

/* The open file that a path such as - or /dev/fd/3 stands for, or -1. */
file_handle output_name_inherited_file(const char *path);
/* Whether the path is such a file, a pipe or a device. */
bool output_name_is_stream(const char *path);
