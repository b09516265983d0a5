/* Collapsed stacks: a line for each stack, with its labels from the root joined by `;`, a space, and its weight. */
#include <inttypes.h>

#include "export/formats.h"
#include "util/alloc.h"

/* The format has no escapes, so a semicolon in a label becomes U+FF1B, the full-width semicolon. */
static const char wide_semicolon[] = "\uff1b";

/* The text of the current stack. */
struct line {
    VEC(char) text;
    VEC(size_t) ends; /* where the text ends for each depth */
};

static void append(struct line *line, const char *text)
{
    for (; *text; text++) VEC_PUSH(&line->text, *text);
}

static void enter(struct line *line, uint32_t depth, const char *label)
{
    line->ends.count = depth;
    line->text.count = VEC_LAST(&line->ends);
    if (depth > 1) append(line, ";");
    for (; *label; label++) append(line, *label == ';' ? wide_semicolon : (char[]){*label, '\0'});
    VEC_PUSH(&line->ends, line->text.count);
}

void raw_write(FILE *out, const struct profile *profile, const struct export_options *options)
{
    CLEANUP(call_tree_deinit) struct call_tree tree;
    export_call_tree(&tree, profile, options);
    struct line line = {0};
    VEC_PUSH(&line.ends, 0);
    VEC_EACH (node, &tree.nodes) {
        if (node->depth) enter(&line, node->depth, call_tree_label(&tree, node)->text);
        if (!node->self) continue;
        if (line.text.count) fwrite(line.text.items, 1, line.text.count, out);
        fprintf(out, " %" PRIu64 "\n", node->self);
    }
    VEC_FREE(&line.text);
    VEC_FREE(&line.ends);
}
