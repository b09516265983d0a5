/* The writers behind export_formats, and what they share. */
#pragma once

#include "export/export.h"
#include "profile/call_tree.h"

void flamegraph_write(FILE *out, const struct profile *profile, const struct export_options *options);
void html_write(FILE *out, const struct profile *profile, const struct export_options *options);
void raw_write(FILE *out, const struct profile *profile, const struct export_options *options);
void speedscope_write(FILE *out, const struct profile *profile, const struct export_options *options);
void text_write(FILE *out, const struct profile *profile, const struct export_options *options);

/* The weight for a format that ranks, or counts in time. */
enum weight export_cost(const struct profile *profile, const struct export_options *options);
/* Initialises `tree` as the options ask. */
void export_call_tree(struct call_tree *tree, const struct profile *profile, const struct export_options *options);
/* `recorded for 1.20 s at 100 Hz`, or as much of that as is known, on the heap. */
char *export_period(const struct profile *profile);
/* The title as valid text, on the heap. */
char *export_title(const struct export_options *options);
