/* Writing a profile to one output, with a message on stderr. A file appears whole or not at all. */
#pragma once

#include "export/export.h"
#include "session/atomic_file.h"
#include "session/output_name.h"
#include "util/bytes.h"

struct output {
    const char *pattern; /* a path with %p, %h, %r and %t, or - for stdout */
    const struct export_format *format;
    struct output_rules rules;
};

/* What a file is to hold. */
struct document {
    const struct export_format *format;
    const struct profile *profile;
    const struct export_options *options;
    struct cursor finished; /* if set, the file's bytes, ready to write */
};

/* Says on stderr what it wrote, and returns that path, on the heap. Otherwise it says why not, and returns NULL. */
char *output_write(const char *path, struct output_rules rules, const struct document *document);
/* The same into $TMPDIR, for when output_write() has failed. */
bool output_rescue(const struct document *document);

void output_announce(const char *path, const struct export_format *format);

enum output_keeping {
    OUTPUT_KEPT,
    OUTPUT_MOVED, /* to $TMPDIR, with a message, because it was removed */
    OUTPUT_LOST,  /* `cause` says why */
};

/* Checks that a growing file is still there and unchanged. Call it now and then, and before saying "wrote". */
enum output_keeping output_keep(struct atomic_file *file, const char *extension, bool may_move, struct error *cause);
