/* Finding separate debug files, on this machine only: under the target's root, then under ours. */
#pragma once

#include "binary/elf/elf_private.h"

/* The file that holds what was stripped from `file`, which owns it; or NULL. */
struct elf_file *debug_file_of(struct elf_file *file);

/* Opens the file, made by dwz, that a .gnu_debugaltlink section in `file` names. NULL if it is missing. */
struct elf_file *debug_file_open_shared(const struct elf_file *file, const char *name, const void *id, size_t id_size);
