#include "profile/amount.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/libc.h"

PRINTF_FORMAT(1, 2) static struct amount printed(const char *format, ...)
{
    struct amount amount;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(amount.text, sizeof amount.text, format, arguments);
    va_end(arguments);
    return amount;
}

static struct amount grouped(uint64_t value)
{
    struct amount digits = printed("%" PRIu64, value), amount = {0};
    size_t count = strlen(digits.text), length = 0;
    for (size_t at = 0; at < count; at++) {
        if (at && (count - at) % 3 == 0) amount.text[length++] = ',';
        amount.text[length++] = digits.text[at];
    }
    return amount;
}

/* Each of `units`, which ends with NULL, is a thousand of the one before. The first has no fractions. */
static struct amount scaled(uint64_t value, const char *const *units, int decimals)
{
    if (value < 1000) return printed("%" PRIu64 " %s", value, units[0]);
    const double rounds_to_thousand = decimals == 1 ? 999.95 : 999.995;
    double number = (double)value;
    for (; number >= rounds_to_thousand && units[1]; units++) number /= 1000;
    return printed("%.*f %s", decimals, number, *units);
}

struct amount amount_in(enum unit unit, uint64_t value)
{
    if (unit == UNIT_COUNT) return grouped(value);
    if (unit == UNIT_BYTES) return scaled(value, (const char *[]){"B", "kB", "MB", "GB", "TB", NULL}, 1);
    return value ? scaled(value, (const char *[]){"ns", "µs", "ms", "s", NULL}, 2) : printed("0 s");
}

struct amount amount_of(enum weight weight, uint64_t value)
{
    return amount_in(weight_unit(weight), value);
}

struct amount amount_named(enum weight weight, uint64_t value)
{
    struct amount amount = amount_of(weight, value);
    return weight_noun(weight) ? printed("%s %s%s", amount.text, weight_noun(weight), value == 1 ? "" : "s") : amount;
}

struct amount amount_share(uint64_t part, uint64_t whole)
{
    return printed("%.1f%%", whole ? 100 * (double)part / (double)whole : 0);
}
