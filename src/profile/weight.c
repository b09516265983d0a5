#include "profile/weight.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/macros.h"

static const struct {
    const char *name;
    enum unit unit;
    const char *subject, *noun;
} table[WEIGHT_COUNT] = {
    [WEIGHT_SAMPLES] = {"samples", UNIT_COUNT, "samples", "sample"},
    [WEIGHT_CPU] = {"cpu", UNIT_NANOSECONDS, "CPU time", NULL},
    [WEIGHT_WALL] = {"wall", UNIT_NANOSECONDS, "wall time", NULL},
    [WEIGHT_GIL] = {"gil", UNIT_COUNT, "samples with the GIL", "sample"},
    [WEIGHT_VECTOR] = {"vector", UNIT_COUNT, "samples in vector arithmetic", "sample"},
    [WEIGHT_SCALAR] = {"scalar", UNIT_COUNT, "samples in scalar arithmetic", "sample"},
    [WEIGHT_MEMORY] = {"memory", UNIT_COUNT, "samples in load/store instructions", "sample"},
    [WEIGHT_CALLS] = {"calls", UNIT_COUNT, "calls", "call"},
    [WEIGHT_RESUMPTIONS] = {"resumptions", UNIT_COUNT, "resumptions", "resumption"},
    [WEIGHT_CALL_TIME] = {"call-time", UNIT_NANOSECONDS, "call-time", NULL},
    [WEIGHT_LONGEST_CALL] = {"longest-call", UNIT_NANOSECONDS, "longest-call", NULL},
    [WEIGHT_ALLOCATED] = {"allocated", UNIT_BYTES, "allocated memory", NULL},
    [WEIGHT_ALLOCATIONS] = {"allocations", UNIT_COUNT, "allocations", "allocation"},
    [WEIGHT_PEAK] = {"peak", UNIT_BYTES, "memory at the peak", NULL},
    [WEIGHT_LEAKED] = {"leaked", UNIT_BYTES, "leaked memory", NULL},
    [WEIGHT_LEAKED_BLOCKS] = {"leaked-blocks", UNIT_COUNT, "leaked blocks", "leaked block"},
    [WEIGHT_UNFREED] = {"unfreed", UNIT_BYTES, "memory never freed", NULL},
    [WEIGHT_GROWING] = {"growing", UNIT_BYTES, "steadily growing memory", NULL},
    [WEIGHT_INSTRUCTIONS] = {"instructions", UNIT_COUNT, "instructions", "instruction"},
    [WEIGHT_READS] = {"reads", UNIT_COUNT, "reads", "read"},
    [WEIGHT_WRITES] = {"writes", UNIT_COUNT, "writes", "write"},
};

const char *weight_name(enum weight weight)
{
    return table[weight].name;
}

bool weight_named(const char *name, enum weight *weight)
{
    for (*weight = 0; *weight < WEIGHT_COUNT; ++*weight)
        if (strcmp(name, table[*weight].name) == 0) return true;
    return false;
}

enum unit weight_unit(enum weight weight)
{
    return table[weight].unit;
}

const char *weight_subject(enum weight weight)
{
    return table[weight].subject;
}

const char *weight_noun(enum weight weight)
{
    return table[weight].noun;
}

const char *unit_name(enum unit unit)
{
    static const char *const names[] = {
        [UNIT_COUNT] = "count", [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes"};
    return names[unit];
}

enum weight weight_default(weight_set weights)
{
    static const enum weight preferred[] = {WEIGHT_SAMPLES, WEIGHT_INSTRUCTIONS, WEIGHT_CALLS, WEIGHT_ALLOCATED};
    for (size_t i = 0; i < ARRAY_LENGTH(preferred); i++)
        if (weights & WEIGHT_BIT(preferred[i])) return preferred[i];
    return (enum weight)__builtin_ctz(weights);
}

char *weight_list(weight_set weights)
{
    char *list = alloc_string("");
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
        if (!(weights & WEIGHT_BIT(weight))) continue;
        const char *joint = !*list ? "" : weights >> (weight + 1) ? ", " : " or ";
        free(EXCHANGE(list, alloc_printf("%s%s%s", list, joint, table[weight].name)));
    }
    return list;
}

void weights_add(uint64_t *restrict sums, const uint64_t *restrict weights)
{
    uint64_t longest = MAX(sums[WEIGHT_LONGEST_CALL], weights[WEIGHT_LONGEST_CALL]);
    for (int weight = 0; weight < WEIGHT_COUNT; weight++) sums[weight] += weights[weight];
    sums[WEIGHT_LONGEST_CALL] = longest;
}

void weights_subtract(uint64_t *restrict sums, const uint64_t *restrict weights)
{
    for (int weight = 0; weight < WEIGHT_COUNT; weight++) sums[weight] -= weights[weight];
}
