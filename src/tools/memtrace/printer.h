/* Printing a trace, an access to a line, for people and for other programs. */
#pragma once

#include <stdio.h>

#include "tools/memtrace/memtrace.h"

/* NULL if there is none of that name. */
const struct trace_format *trace_format_named(const char *name);

struct trace_printer *trace_printer_create(const struct trace_format *format, FILE *out);
void trace_printer_destroy(struct trace_printer *printer);
/* It stops the reading when `out` fails. */
struct trace_consumer trace_printer_consumer(struct trace_printer *printer);
