/* Getting at the file behind a mapping. */
#pragma once

#include "os/maps.h"

/* A descriptor of the file itself, or -1. */
int mapped_file_open(pid_t pid, const struct mapping *mapping);

/* A descriptor of an ELF file without sections, made of the segments that the process has loaded; or -1. */
int mapped_file_rebuild(pid_t pid, const struct mapping *mapping);
