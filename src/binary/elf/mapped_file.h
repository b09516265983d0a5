/* Opening the file behind a mapping, or rebuilding it from memory. */
#pragma once

#include "binary/elf/elf_file.h"

/*
 * A descriptor of the file itself, or -1. On overlayfs it is only the file at that path, which the caller must check.
 * A write there first copies the file to the upper layer. Mappings keep the old file, while paths and descriptors lead
 * to the copy, and the inode number changes for some of them or for none, by kernel and mount options.
 * `is_under_our_root` tells that it was found by its path there, and not through the process.
 */
int mapped_file_open(pid_t pid, const struct mapping *mapping, bool *is_under_our_root);
bool mapped_file_is_on_overlay(int fd);

/* A descriptor of an ELF file without sections, made of the segments that the process has loaded; or -1. */
int mapped_file_rebuild(pid_t pid, const struct mapping *mapping);
