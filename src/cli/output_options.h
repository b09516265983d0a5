/* The options of every command that writes a profile. */
#pragma once

#include "cli/flags.h"
#include "session/output_set.h"

#define OUTPUT_FULL_FILENAMES_HELP "label frames with full paths"

/* `names` is as for flags_add(). */
void output_options_add(struct flag_set *set, struct output_set *outputs, const char *names);
