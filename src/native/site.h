/* What the unwinder caches for each site. */
#pragma once

#include "native/frame_rule.h"

enum answer {
    UNASKED,
    NO,
    YES,
};

struct site_cache {
    struct site site;
    bool has_rule;
    uint8_t ends_call; /* an enum answer: whether the site is the last byte of a call */
    struct frame_rule rule;
    struct inference *inference; /* NULL until the rule has not been enough */
};

/* Every site is the start of one of these. */
static inline struct site_cache *site_cache_of(struct site *site)
{
    return (struct site_cache *)site;
}
