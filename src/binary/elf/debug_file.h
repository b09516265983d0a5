/* Finding separate debug files, on this machine only: under the target's root, then under ours. */
#pragma once

#include "binary/elf/elf_file.h"

/* The file that holds what was stripped from `file`, which owns it; or NULL. */
struct binary *debug_file_of(struct binary *file);

/* Opens the file, made by dwz, that a .gnu_debugaltlink section in `file` names. NULL if it is missing. */
struct binary *debug_file_open_shared(const struct binary *file, const char *name, const void *id, size_t id_size);
