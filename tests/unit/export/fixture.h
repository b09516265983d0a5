/* Profiles to write, and what is written of them. */
#pragma once

#include "../core/check.h"

#include "export/export.h"
#include "util/alloc.h"

#include "../slowdown.h"

#define AUTO_PROFILE CLEANUP(profile_deinit) struct profile

enum {
    FIXTURE_SEEDS = 100 / TEST_SLOWDOWN,
    FIXTURE_DEPTH = 100000,
    MILLISECOND = 1000000,
};

/* A profile with a timeline, and no samples. Thread 0 is tid 10 "main" of process 0, pid 10 "python app.py". */
struct profile fixture_empty(void);
/* One sample, FIXTURE_DEPTH frames deep, all of them `f (app.py:1)`. */
struct profile fixture_deep(void);
/* Several threads and processes, every kind of frame, hostile names, empty stacks and weights of zero. */
struct profile fixture_random(unsigned seed);
/* The same, with every weight, ranks and source. */
struct profile fixture_random_of_every_kind(unsigned seed);
struct export_options fixture_random_options(unsigned seed);

/* The stack in which `parent` calls a Python function of /src/app.py that starts on line 1. */
uint32_t fixture_call(struct profile *profile, uint32_t parent, const char *name, int32_t line);
/* Each sample weighs 1 ms of CPU time and 2 ms of wall time. */
void fixture_sample(struct profile *profile, uint32_t thread, uint32_t stack, uint64_t samples);
/* The file, on the heap. */
char *fixture_write(const char *format, const struct profile *profile, struct export_options options);
char *fixture_write_bytes(const char *format, const struct profile *profile, struct export_options options,
                          size_t *size);
