/*
 * glibc's dynamic loader, which counts the libraries that come and go. Nothing else tells at the cost of one read that
 * a library has given way to another of the same size at the same address. musl never unloads one.
 */
#pragma once

#include "binary/elf/elf_file.h"
#include "pyprof/loader.h"

/* Returns false unless the file is the loader. */
bool loader_find(struct loader *loader, struct elf_file *file, uint64_t bias);

/* Zeros if there is no loader, or it cannot be read. */
struct load_counts loader_read_counts(const struct loader *loader, process_id pid);
