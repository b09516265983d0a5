/*
 * The dynamic loader's counts of the libraries that it has loaded and unloaded. Nothing else shows, for the cost of one
 * read, that a library was replaced by another of the same size at the same address. linux/loader.c finds glibc's;
 * musl never unloads a library.
 */
#pragma once

#include "binary/binary.h"
#include "pyprof/loader.h"

/* Returns false unless the file is the loader. */
bool loader_find(struct loader *loader, struct binary *file, uint64_t bias);

/* Zeros if there is no loader, or it cannot be read. */
struct load_counts loader_read_counts(const struct loader *loader, process_id pid);
