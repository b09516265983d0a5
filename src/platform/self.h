/* The calling process: setting it up for sampling, as far as the system allows, and finding its files. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "platform/ids.h"

#define SAMPLER_PROCESS_NAME "stack-sampler"

/*
 * Leaves the terminal's session, so that neither Ctrl-Z nor a signal to the job reaches it, and takes a new name. If it
 * is stopped all the same, its parent's death continues it.
 */
void self_detach(const char *name);
/* Asks to be woken on time, and for as many descriptors as allowed. */
void self_prepare_to_sample(void);
void self_raise_descriptor_limit(void);
/* From now on a descendant whose parent ends becomes this process's child, or no longer does. */
bool self_adopt_orphans(bool adopts);
/* Reaps the children that have ended, but for one. */
void self_reap_children(process_id spared);
/* The CPU time of those reaped so far. */
int64_t self_reaped_cpu(void);

/* Closes every descriptor, and leaves the current folder: nobody then waits for this process. */
void self_close_files(void);

/*
 * The path, on the heap, of a file that comes with pyprof: beside it in a build folder, or in its private folder once
 * installed. Returns NULL if it is in neither.
 */
char *self_companion(const char *name);
