/* Reading a trace file, from start to end and in bounded memory, whatever it holds. */
#pragma once

#include <stdio.h>

#include "tools/memtrace/decoder.h"
#include "util/error.h"

/*
 * Feeds the decoder each chunk whose checksum holds, up to the first that does not. Unless it returns TRACE_OK or
 * TRACE_CONSUMER_STOPPED, `error` completes a sentence that begins with the file's name.
 */
enum trace_status trace_read(FILE *file, struct trace_decoder *decoder, struct error *error);
