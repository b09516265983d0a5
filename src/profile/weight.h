/* What a stack can be weighed by. Files hold weights by name, so a new one is a row here and one in weight.c. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum weight {
    WEIGHT_SAMPLES,
    WEIGHT_CPU,
    WEIGHT_WALL,
    WEIGHT_GIL, /* samples in which the thread held the GIL */

    /* Samples of a native function, by the instruction that it was at. Other samples count in none of these. */
    WEIGHT_VECTOR,
    WEIGHT_SCALAR,
    WEIGHT_MEMORY, /* a load or a store */

    WEIGHT_CALLS,        /* how often the stack's last frame was entered from the rest of it */
    WEIGHT_RESUMPTIONS,  /* how often it resumed after a yield or an await; those are not calls */
    WEIGHT_CALL_TIME,    /* the time of the calls from start to finish, in all */
    WEIGHT_LONGEST_CALL, /* a maximum, unlike the others, which are sums */

    WEIGHT_ALLOCATED,
    WEIGHT_ALLOCATIONS,
    WEIGHT_PEAK,   /* live when the process had the most */
    WEIGHT_LEAKED, /* live when the program or the recording ended */
    WEIGHT_LEAKED_BLOCKS,
    WEIGHT_UNFREED, /* the leaked bytes that outlived the interpreter's shutdown too */
    WEIGHT_GROWING, /* the leaked bytes of stacks that grew throughout the run */

    WEIGHT_INSTRUCTIONS,
    WEIGHT_READS,
    WEIGHT_WRITES,

    WEIGHT_COUNT,
};

/* The timeline keeps the weights up to WEIGHT_GIL. */
#define TIMED_WEIGHT_COUNT (WEIGHT_GIL + 1)

/* A set of weights. */
typedef uint32_t weight_set;
#define WEIGHT_BIT(weight) ((weight_set)1 << (weight))
#define TIMED_WEIGHTS (WEIGHT_BIT(TIMED_WEIGHT_COUNT) - 1)
#define INSTRUCTION_KIND_WEIGHTS (WEIGHT_BIT(WEIGHT_VECTOR) | WEIGHT_BIT(WEIGHT_SCALAR) | WEIGHT_BIT(WEIGHT_MEMORY))
/* No stack can be weighed by these, so they are in no profile's set. One that has WEIGHT_RESUMPTIONS holds them too. */
#define CALL_TIME_WEIGHTS (WEIGHT_BIT(WEIGHT_CALL_TIME) | WEIGHT_BIT(WEIGHT_LONGEST_CALL))
#define PER_CALL_WEIGHTS (WEIGHT_BIT(WEIGHT_CALLS) | WEIGHT_BIT(WEIGHT_RESUMPTIONS) | CALL_TIME_WEIGHTS)

enum unit {
    UNIT_COUNT,
    UNIT_NANOSECONDS,
    UNIT_BYTES,
};

/* As on the command line. */
const char *weight_name(enum weight weight);
bool weight_named(const char *name, enum weight *weight);
enum unit weight_unit(enum weight weight);
/* What the weight measures, for a heading: `CPU time`, `leaked memory`, `calls`. */
const char *weight_subject(enum weight weight);
/* What one of a count is called, such as `sample` or `call`. NULL for time and bytes. */
const char *weight_noun(enum weight weight);
/* `count`, `nanoseconds` or `bytes`. */
const char *unit_name(enum unit unit);

/* The one that a format with a single weight takes by default. The set must not be empty. */
enum weight weight_default(weight_set weights);
/* `samples, cpu or wall`, on the heap. */
char *weight_list(weight_set weights);

/* Both take arrays of WEIGHT_COUNT. */
void weights_add(uint64_t *restrict sums, const uint64_t *restrict weights);
void weights_subtract(uint64_t *restrict sums, const uint64_t *restrict weights);
