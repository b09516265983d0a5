/* Other tools' formats. Each fills a new profile, and may spoil the input. Errors go on from the file's name. */
#pragma once

#include "import/input.h"

bool collapsed_read(struct profile *profile, struct input *input, struct error *error);
bool speedscope_read(struct profile *profile, const char *text, struct error *error);

/* A frame known only by these. `file` may be a library's, or "". */
uint32_t import_frame(struct profile *profile, const char *name, const char *file, int32_t line);
/* `amount` times `scale`, as a weight. Fails if that is negative or too large. */
bool import_amount(double amount, double scale, uint64_t *weight);
