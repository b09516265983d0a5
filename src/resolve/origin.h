/* Where a process ran, so that profiles from many machines can be merged. */
#pragma once

#include "platform/ids.h"
#include "profile/profile.h"

/* Its rank in an MPI job, or RANK_NONE. If the process has ended, pyprof's own rank, which a command inherits. */
int32_t origin_rank(process_id pid);
/* As profile_add_process(), with its host and rank. `command` is as for profile_command(). */
uint32_t origin_add_process(struct profile *profile, process_id pid, uint32_t parent, const char *command);
