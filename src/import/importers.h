/* Other tools' formats. Each reader fills a new profile. Errors and warnings are to follow the file's name. */
#pragma once

#include "profile/profile.h"
#include "util/bytes.h"
#include "util/error.h"
#include "util/libc.h"

#define IMPORT_READABLE "pyprof reads its own recordings, collapsed stacks, speedscope, pprof and cProfile files"

struct import {
    struct profile profile;
    VEC(char *) warnings;
    int decimals;                        /* the samples are the file's counts times 10 to this power */
    bool shows_threads, shows_processes; /* its stacks began with them */
    bool prefers_cost;                   /* a format with one weight should show the cost, not weight_default() */
    bool has_two_columns;
    VEC(struct profile_entry) first_column; /* the profile has the second */

    uint64_t room; /* how many more bytes its frames and stacks may take; at 0 the file is refused */
    uint64_t totals[WEIGHT_COUNT];
    struct map processes, threads;
};

/* A file's frames and stacks may take IMPORT_FREE_ROOM bytes of memory, plus IMPORT_ROOM_PER_BYTE times its size. */
enum {
    IMPORT_FREE_ROOM = 128 << 20,
    IMPORT_ROOM_PER_BYTE = 500,
};

void import_init(struct import *import, size_t file_size);
void import_deinit(struct import *import);
void import_warn(struct import *import, const char *format, ...) PRINTF_FORMAT(2, 3);
void import_use_room(struct import *import, uint64_t bytes);

/* Interns a frame, and infers its kind from these facts. `file` may be a library's, or "". */
uint32_t import_frame(struct import *import, const char *name, const char *file, int32_t line, int32_t first_line);
/* As profile_stack(), but returns `parent` once there is no room. */
uint32_t import_stack(struct import *import, uint32_t parent, uint32_t frame);
/* As profile_add_sample(). Fails if a total grows too large. Each weight must be below PROFILE_LARGEST_AMOUNT. */
bool import_sample(struct import *import, uint64_t time, const struct profile_entry *sample);

/* `amount` times `scale`, as a weight. Fails if that is negative or too large. */
bool import_amount(double amount, double scale, uint64_t *weight);
/* Nanoseconds in `seconds`, `milliseconds` and so on; or 0. */
double import_time_unit(const char *unit);

/* Weights are whole numbers. This finds the power of ten that makes a file's counts whole. Start from all zeros. */
struct fractions {
    double total;
    size_t count;
    int decimals;
};
void fractions_add(struct fractions *fractions, double amount);
/* Sets the import's `decimals`, and returns the factor. */
double fractions_choose_factor(const struct fractions *fractions, struct import *import);

/* Both return the same id for the same arguments. A NULL string stands for "". */
uint32_t import_process(struct import *import, struct profile_process process);
uint32_t import_thread(struct import *import, uint32_t process, uint64_t tid, const char *name);
/* If `text` is `prefix` and a number, in decimal or after 0x, returns what follows; else NULL. */
const char *import_id(const char *text, const char *prefix, uint64_t *id);
/* If `text` begins with `process PID:"`, returns what follows; else NULL. */
const char *import_process_label(const char *text, uint64_t *pid);
/* If `text` is `thread (TID)` or begins with `thread (TID): `, returns what follows; else NULL. */
const char *import_thread_label(const char *text, uint64_t *tid);

bool collapsed_read(struct import *import, const char *text, struct error *error);
/* `json` lies in `text`, after any stray lines. */
bool speedscope_read(struct import *import, const char *text, const char *json, struct error *error);

/* Each `recognise` judges by as much of the file's beginning as it is given. */
bool pprof_recognise(struct cursor file);
bool pprof_read(struct import *import, struct cursor file, struct error *error);
bool pstats_recognise(struct cursor file);
bool pstats_read(struct import *import, struct cursor file, struct error *error);
