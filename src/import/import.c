/* What all importers share: their limits, their warnings, and amounts. */
#include <math.h>
#include <string.h>

#include "import/importers.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    STACK_SIZE = 64, /* with its share of the index */
    MOST_DECIMALS = 15,
};

void import_init(struct import *import, size_t file_size)
{
    *import = (struct import){.room = IMPORT_FREE_ROOM + (uint64_t)file_size * IMPORT_ROOM_PER_BYTE};
    profile_init(&import->profile);
}

void import_deinit(struct import *import)
{
    profile_deinit(&import->profile);
    VEC_EACH (warning, &import->warnings) free(*warning);
    VEC_FREE(&import->warnings);
    VEC_FREE(&import->first_column);
    map_deinit(&import->processes);
    map_deinit(&import->threads);
}

void import_warn(struct import *import, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    VEC_PUSH(&import->warnings, alloc_vprintf(format, arguments));
    va_end(arguments);
}

void import_use_room(struct import *import, uint64_t bytes)
{
    import->room -= MIN(import->room, bytes);
}

uint32_t import_stack(struct import *import, uint32_t parent, uint32_t frame)
{
    if (!import->room) return parent;
    size_t known = import->profile.stacks.count;
    uint32_t stack = profile_stack(&import->profile, parent, frame);
    if (stack == known) import_use_room(import, STACK_SIZE);
    return stack;
}

bool import_sample(struct import *import, uint64_t time, const struct profile_entry *sample)
{
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++)
        if ((import->totals[weight] += sample->weights[weight]) >= PROFILE_LARGEST_AMOUNT) return false;
    profile_add_sample(&import->profile, time, sample);
    return true;
}

bool import_amount(double amount, double scale, uint64_t *weight)
{
    if (!(amount >= 0 && amount * scale < (double)PROFILE_LARGEST_AMOUNT)) return false;
    *weight = (uint64_t)llround(amount * scale);
    return true;
}

double import_time_unit(const char *unit)
{
    static const char *const units[] = {"nanoseconds", "microseconds", "milliseconds", "seconds"};
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++)
        if (strcmp(unit, units[i]) == 0) return pow(1000, (double)i);
    return 0;
}

static bool is_whole(double amount)
{
    return fabs(amount - round(amount)) <= amount * 1e-9;
}

void fractions_add(struct fractions *fractions, double amount)
{
    if (!(amount > 0)) return;
    fractions->total += amount;
    fractions->count++;
    while (fractions->decimals < MOST_DECIMALS && !is_whole(amount * pow(10, fractions->decimals)))
        fractions->decimals++;
}

double fractions_choose_factor(const struct fractions *fractions, struct import *import)
{
    /* Once the mean count is this large, rounding cannot move a share by a visible amount. */
    const double fine_enough = 1e5;
    double factor = 1;
    while (import->decimals < fractions->decimals &&
           fractions->total * factor < fine_enough * (double)fractions->count) {
        import->decimals++;
        factor *= 10;
    }
    return factor;
}
