/* The calling process: setting it up for sampling, as far as the system allows, and finding its files. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "platform/ids.h"

#define SAMPLER_PROCESS_NAME "stack-sampler"

/* The name by which pyprof was started. */
const char *self_program_name(void);
/* The machine's name, on the heap. */
char *self_host_name(void);

/* Makes a write to a pipe without a reader return an error, instead of ending pyprof. */
void self_survive_closed_pipes(void);
/* Keeps pyprof's files from taking the place of a closed standard stream. A command still finds that one closed. */
void self_occupy_standard_streams(void);

/*
 * Leaves the terminal, so that neither Ctrl-Z nor a signal to the job reaches this process, and takes a new name. If
 * someone stops it anyway, it continues when its parent dies.
 */
void self_detach(const char *name);
/* Asks to be woken on time, and raises the limit on open files. */
void self_prepare_to_sample(void);
/* Raises the limit on open files as far as allowed. */
void self_raise_descriptor_limit(void);
/* Chooses whether a descendant whose parent ends becomes this process's child. */
bool self_adopt_orphans(bool adopts);
/* Reaps the children that have ended, except for one. */
void self_reap_children(process_id spared);
/* The CPU time of the children that were reaped so far. */
int64_t self_reaped_cpu(void);

/* Closes every file and channel, and leaves the current folder, so that no pipeline or unmount waits for us. */
void self_close_files(void);

/*
 * The path, on the heap, of a file that comes with pyprof: beside it in a build folder, or in its private folder once
 * installed. Returns NULL if it is in neither.
 */
char *self_companion(const char *name);
