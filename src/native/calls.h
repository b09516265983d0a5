/* Whether a word on the stack can be a function's return address. A site here is the byte before that address. */
#pragma once

#include "native/address_space.h"

/* Where a function starts. */
struct callee {
    struct module *module;
    uint64_t start;
};

/* Whether a call of any kind ends at the site. */
bool calls_anything(const struct site *site);
/* Whether one ends there that is indirect, or that leads to `callee`, be it through a PLT or tail calls. */
bool calls_perhaps(const struct site *site, struct callee callee);
/* Whether one ends there that has `callee` as its target. */
bool calls_directly(const struct site *site, struct callee callee);

/* Whether direct calls are the only way into the function: nothing exports it, points to it or jumps to it. Slow. */
bool calls_are_all_direct(struct callee callee);
