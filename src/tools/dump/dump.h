/* Every thread's stack at one time: taking it, and printing it. All strings are the profile's. */
#pragma once

#include <stdio.h>

#include "cpython/layout.h"
#include "profile/label.h"
#include "resolve/resolver.h"
#include "sampler/sampler.h"
#include "tools/dump/notes.h"
#include "tools/dump/options.h"
#include "util/error.h"

struct dump_local {
    const char *name, *repr;
    uint64_t address;
    bool is_argument;
};

struct dump_frame {
    uint32_t id; /* in the profile */
    bool called_from_c, has_locals;
    VEC(struct dump_local) locals;
};

typedef VEC(struct dump_frame) dump_stack; /* innermost first */

struct dump_task {
    const char *name;
    dump_stack stack;
};

struct dump_thread {
    thread_id tid;
    uint64_t pthread; /* 0 if it is unknown */
    const char *name; /* "" if it has none */
    const char *wait; /* such as [io: read]; NULL if it runs */
    bool active, owns_gil;
    dump_stack stack;
    VEC(struct dump_task) tasks;
};

struct dump_process {
    process_id pid, parent; /* the parent is 0 for the process that was asked for */
    const char *command, *parent_command, *executable;
    uint32_t version;
    char version_name[LAYOUT_NAME_SIZE];
    VEC(struct dump_thread) threads; /* oldest first */
};

struct dump {
    struct profile profile;
    VEC(struct dump_process) processes;
    VEC(const char *) warnings;
    const char *core;     /* the file's path; NULL for a live process */
    int signal;           /* that caused the core file, or 0 */
    process_id signalled; /* the thread that received it */

    struct resolver resolver;
    dump_stack *open_stack; /* to which notes apply */
    size_t open_frame;
};

/* The dump must not move afterwards. */
void dump_init(struct dump *dump, const struct dump_options *options);
void dump_deinit(struct dump *dump);

/* One of these fills the dump. dump_live() may be called for several processes. */
bool dump_live(struct dump *dump, process_id pid, const struct dump_options *options, struct error *error);
bool dump_core(struct dump *dump, const char *path, const struct dump_options *options, struct error *error);

/* The part of dump_live() that runs in the sampler process. */
extern const struct sampler_job dump_job;

/* Keeps only the first dump of a process that was both named with -p and found as a descendant. */
void dump_drop_repeats(struct dump *dump);

/* For dump_live() and dump_core(). The first returns whether there were any records. */
bool dump_take_records(struct dump *dump, struct stream *stream);
void dump_finish(struct dump *dump, size_t lost_stacks);

/* In py-spy's layouts. A line of `width` dashes separates processes. */
void dump_print_text(const struct dump *dump, struct label_style style, int width, FILE *out);
void dump_print_json(const struct dump *dump, struct label_style style, FILE *out);
