/* The options of every command that ends in a profile, and writing what they ask for. */
#pragma once

#include "cli/flags.h"
#include "cli/output.h"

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

struct outputs {
    VEC(struct output) files;
    struct export_options export;     /* a command sets `processes` itself */
    bool needs_timeline, lacks_notes; /* as some format does */
    bool without_source;              /* asked for, or no format shows it */
    bool keeps_arguments;             /* a command passes it on to its profile */
    char *const *command;             /* the one that pyprof launches: the end of its own arguments; or NULL */

    /* A recording holds each sample, and a profile does not. A command that sees them pass sets one of these. */
    bool records_live;       /* it writes the files that grow itself */
    struct cursor recording; /* what they are to hold */

    /* As given; settling turns them into the above. */
    const struct export_format *format;
    const char *weight;
    bool function, nolineno;
    char *default_pattern;
};

/* -o -f -t -F --nolineno --full-filenames --weight --by --callers --limit --no-source --arguments */
extern const struct flag output_flags[];

/* All zeros is the initial state. */
void outputs_deinit(struct outputs *outputs);
/* Takes any key of output_flags. */
bool outputs_apply(struct outputs *outputs, int key, const char *value, struct error *error);

/*
 * Call after the last option. With no -o, the output is `STEM.EXTENSION`, or stdout if `stem` is NULL; with no -f
 * either, it is in `usual_format`. `weights` are those that the profile will hold. A failure is wrong usage.
 */
bool outputs_settle(struct outputs *outputs, const char *stem, const char *usual_format, weight_set weights,
                    struct error *error);
/* The last step of that, again, for a command that learns the weights only from its input. */
bool outputs_settle_weight(struct outputs *outputs, weight_set weights, struct error *error);
/* `PID-TIME` or `PROGRAM-TIME` as a pattern, on the heap. */
char *outputs_stem(pid_t pid, char *const *command);

/* Whether any is in a format that grows. */
bool outputs_have_recording(const struct outputs *outputs);

/* Call before measuring: whether every file could be written now. */
bool outputs_check(const struct outputs *outputs, struct output_facts facts, struct error *error);
/* Gives a profile that has no title pyprof's own command line, with as much of `command` as the profile keeps. */
void outputs_entitle(struct profile *profile, char *const *command);
/* Does that first. Says on stderr what it wrote, and what it could not. */
bool outputs_write(const struct outputs *outputs, struct output_facts facts, struct profile *profile);
