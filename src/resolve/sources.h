/* Copying the source lines around a profile's frames into it, so that it can be read without the files. */
#pragma once

#include <sys/types.h>

#include "profile/profile.h"

/*
 * Does the frames from `first` on, and returns their end. The files are looked for as process `pid` sees them, or, if
 * that is 0 or has ended, as pyprof does.
 */
size_t sources_collect(struct profile *profile, size_t first, pid_t pid);
