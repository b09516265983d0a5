/* A weight's value as short text for people. The results are values: `printf("%s", amount_of(weight, value).text)`. */
#pragma once

#include "profile/weight.h"

struct amount {
    char text[48];
};

/* `1.23 s`, `40.00 µs`, `4.5 MB` (of a million bytes), `12 B` or `1,234`. */
struct amount amount_in(enum unit unit, uint64_t value);
struct amount amount_of(enum weight weight, uint64_t value);
/* The same, but a count says what it counts: `1 sample`, `1,234 calls`. */
struct amount amount_named(enum weight weight, uint64_t value);
/* `12.3%`. A part of nothing is `0.0%`. */
struct amount amount_share(uint64_t part, uint64_t whole);
