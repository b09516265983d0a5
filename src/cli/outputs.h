/* The options of every command that ends in a profile, and writing what they ask for. */
#pragma once

#include "cli/flags.h"
#include "session/input_guard.h"
#include "session/output.h"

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

enum {
    OUTPUTS_MOST_SPILLS = 4 /* files that a run puts into $TMPDIR while it rotates */
};

#define OUTPUTS_PARTIAL_EXTENSION ".partial.pyprof"

/* How pyprof was called: its own words, from the name of its command on, and within them the target's. */
struct invocation {
    char *const *argv, *const *command;
};

struct outputs {
    VEC(struct output) files;
    struct export_options export;     /* a command sets `processes` itself */
    bool needs_timeline, lacks_notes; /* as some format does */
    bool without_source;              /* asked for, or no format shows it */
    bool keeps_arguments;             /* a command passes it on to its profile */
    struct invocation invocation;     /* set by a command that measures */

    /* A recording holds each sample, and a profile does not. A command that sees them pass sets one of these. */
    bool records_live;       /* it writes the files that grow itself */
    struct cursor recording; /* what they are to hold */

    struct input_guard guard; /* a command that reads files adds them */
    VEC(int) reserve;         /* descriptors, held so that the files can still be opened when others have run out */
    bool is_rotating;
    unsigned spills, losses; /* files that went to $TMPDIR, and that could not */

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
char *outputs_stem(process_id pid, char *const *command);

/* Whether any is in a format that grows. */
bool outputs_have_recording(const struct outputs *outputs);

/* Call before measuring: whether every file could be written now, and none is an input or the target's script. */
bool outputs_check(struct outputs *outputs, struct output_facts facts, struct error *error);
/* Gives a profile that has no title pyprof's own command line, with as much of the target's as the profile keeps. */
void outputs_entitle(struct profile *profile, struct invocation invocation);
/* Does that first. Says on stderr what it wrote, and what it could not. */
bool outputs_write(struct outputs *outputs, struct output_facts facts, struct profile *profile);

/* The steps of that, for a command that writes some files itself. */
void outputs_reserve_descriptors(struct outputs *outputs);
void outputs_release_descriptors(struct outputs *outputs);
/* A name can turn out to be an input's only once %p is known. That file stays. */
struct output_rules outputs_rules_for(const struct outputs *outputs, const struct output *output, const char *path);
/* Writes into $TMPDIR what could not go to its own file. Returns whether it did. */
bool outputs_rescue(struct outputs *outputs, const struct document *document);
/* Opens a new file for what a killed run is to leave: beside the first output that is a file, or else in $TMPDIR. */
bool outputs_open_partial(const struct outputs *outputs, struct output_facts facts, struct output_file *file,
                          struct error *cause);
