#include "profile/weight.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/macros.h"

static const struct {
    const char *name;
    enum unit unit;
} table[WEIGHT_COUNT] = {
    [WEIGHT_SAMPLES] = {"samples", UNIT_COUNT},
    [WEIGHT_CPU] = {"cpu", UNIT_NANOSECONDS},
    [WEIGHT_WALL] = {"wall", UNIT_NANOSECONDS},
    [WEIGHT_GIL] = {"gil", UNIT_COUNT},
    [WEIGHT_VECTOR] = {"vector", UNIT_COUNT},
    [WEIGHT_SCALAR] = {"scalar", UNIT_COUNT},
    [WEIGHT_MEMORY] = {"memory", UNIT_COUNT},
    [WEIGHT_CALLS] = {"calls", UNIT_COUNT},
    [WEIGHT_RESUMPTIONS] = {"resumptions", UNIT_COUNT},
    [WEIGHT_CALL_TIME] = {"call-time", UNIT_NANOSECONDS},
    [WEIGHT_LONGEST_CALL] = {"longest-call", UNIT_NANOSECONDS},
    [WEIGHT_ALLOCATED] = {"allocated", UNIT_BYTES},
    [WEIGHT_ALLOCATIONS] = {"allocations", UNIT_COUNT},
    [WEIGHT_PEAK] = {"peak", UNIT_BYTES},
    [WEIGHT_LEAKED] = {"leaked", UNIT_BYTES},
    [WEIGHT_LEAKED_BLOCKS] = {"leaked-blocks", UNIT_COUNT},
    [WEIGHT_UNFREED] = {"unfreed", UNIT_BYTES},
    [WEIGHT_GROWING] = {"growing", UNIT_BYTES},
    [WEIGHT_INSTRUCTIONS] = {"instructions", UNIT_COUNT},
    [WEIGHT_READS] = {"reads", UNIT_COUNT},
    [WEIGHT_WRITES] = {"writes", UNIT_COUNT},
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
