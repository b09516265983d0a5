/* All the outputs of one command: choosing their formats, checking them before the run, and writing them after it. */
#pragma once

#include "session/input_guard.h"
#include "session/output.h"

enum {
    OUTPUT_SET_MOST_SPILLS = 4 /* the most files that go to $TMPDIR during a run, which could otherwise fill it */
};

#define OUTPUT_SET_PARTIAL_EXTENSION ".partial.pyprof"

/* pyprof's arguments from the name of its command on. `command` points to where the target's begin, or is NULL. */
struct invocation {
    char *const *argv, *const *command;
};

struct output_set {
    VEC(struct output) files;
    struct export_options export;     /* a command sets `processes` itself */
    bool needs_timeline, lacks_notes; /* true if it is for any of the formats */
    bool without_source;              /* by --no-source, or because no format shows source */
    bool keeps_arguments;             /* a command passes it on to its profile */
    struct invocation invocation;     /* set by a command that measures */

    /* A recording holds each sample, and a profile does not. A command that has the samples sets one of these. */
    bool records_live;       /* the command writes the recordings itself */
    struct cursor recording; /* the bytes to write to each recording */

    struct input_guard guard; /* a command that reads files adds them */
    VEC(file_handle) reserve; /* closed before writing, so that files open even at the limit of open files */
    bool is_rotating;
    unsigned spills, losses; /* of the files that failed: those that went to $TMPDIR, and those lost */

    /* Options as the user gave them. output_set_apply_defaults() derives the members above from them. */
    const struct export_format *format;
    const char *weight;
    bool function, nolineno;
    char *default_pattern;
};

/* All zeros is the initial state. */
void output_set_deinit(struct output_set *outputs);

/*
 * Call after the last option. With no -o, the output is `STEM.EXTENSION`, or stdout if `stem` is NULL; with no -f
 * either, it is in `usual_format`. `weights` are those that the profile will hold. A failure is wrong usage.
 */
bool output_set_apply_defaults(struct output_set *outputs, const char *stem, const char *usual_format,
                               weight_set weights, struct error *error);
/* The last step of that, again, for a command that learns the weights only from its input. */
bool output_set_choose_weight(struct output_set *outputs, weight_set weights, struct error *error);

/* Whether any output is a recording, a file that grows with each sample. */
bool output_set_has_recording(const struct output_set *outputs);

/* Call before measuring: whether every file could be written now, and none is an input or the target's script. */
bool output_set_check(struct output_set *outputs, struct output_facts facts, struct error *error);
/* Gives a profile that has no title pyprof's own command line, with as much of the target's as the profile keeps. */
void output_set_default_title(struct profile *profile, struct invocation invocation);
/* Gives the profile that title, and writes the outputs. Says on stderr what it wrote, and what it could not. */
bool output_set_write(struct output_set *outputs, struct output_facts facts, struct profile *profile);

/* The steps of that, for a command that writes some files itself. */
void output_set_reserve_descriptors(struct output_set *outputs);
void output_set_release_descriptors(struct output_set *outputs);
/* The output's rules, except that an input is never replaced: a clash may show only once %p is known. */
struct output_rules output_set_rules_for(const struct output_set *outputs, const struct output *output,
                                         const char *path);
/* Writes into $TMPDIR what could not go to its own file. Returns whether it did. */
bool output_set_rescue(struct output_set *outputs, const struct document *document);
/* Opens a new file for the partial recording that survives a kill: beside the first output that is a file, or else in
 * $TMPDIR. */
bool output_set_open_partial(const struct output_set *outputs, struct output_facts facts, struct atomic_file *file,
                             struct error *cause);
