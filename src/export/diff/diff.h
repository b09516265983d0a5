/* Writing a diff. Each format takes it from export_options, and is given the profile after. */
#pragma once

#include "export/export.h"
#include "profile/amount.h"
#include "profile/diff.h"

/* The format that writes a diff where `format` would write a profile, or NULL. */
const struct export_format *diff_format_for(const struct export_format *format);

/* `1.20 s → 1.50 s (+25.0%)`, and whether it is noise; on the heap. */
char *diff_describe(const struct diff *diff, struct change change);
