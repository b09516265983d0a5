/*
 * What each fuzz target defines. scripts/fuzz links it with libFuzzer; the unit tests link it with slice.c, which tries
 * a fixed set of changes to its seeds.
 */
#pragma once

#include <stdio.h>

#include "util/alloc.h"
#include "util/bytes.h"

/* Appends a valid input. Returns false if there is none of that number. */
bool fuzz_seed(unsigned number, byte_buffer *seed);
void fuzz_run(const uint8_t *data, size_t size);

#define FUZZ_CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))
