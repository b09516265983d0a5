/* Writing a .pyprof file while its profile grows. The file holds only the stacks and threads that its samples need. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

struct recording_writer;

/* Write errors set the stream's error flag. */
struct recording_writer *recording_writer_create(FILE *out, const struct profile *profile, bool with_source);
/* A sample_listener: `context` is the writer. */
void recording_writer_add(void *context, uint64_t time, const struct profile_entry *sample);
/* After this, the file holds all that was added, and the profile's facts as they stand. */
void recording_writer_flush(struct recording_writer *writer);
/* Call it after the profile's stacks get new ids. The file will define each again when it needs it. */
void recording_writer_forget_stacks(struct recording_writer *writer);
/* Flushes, ends the file and destroys the writer. The stream stays open. */
void recording_writer_finish(struct recording_writer *writer);

/* Writes a finished profile, without its timeline. */
void recording_write(FILE *out, const struct profile *profile);
