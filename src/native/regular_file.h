/* Opening paths that the target controls. */
#pragma once

#include <stdint.h>

/* A descriptor for reading, or -1. Anything but a regular file stays unopened, as does one without `inode`, unless 0.
 */
int regular_file_open(const char *path, uint64_t inode);
