/* Whether a word on the stack can be a function's return address. */
#pragma once

#include "binary/module.h"

/* Where a function starts. */
struct callee {
    struct module *module;
    uint64_t start;
};

/* Code cannot be decoded backwards, so the bytes may allow both readings. With neither there is no call. */
struct call {
    bool is_indirect;
    uint64_t target; /* of a direct call; else 0 */
};

struct call calls_ending_at(struct module *module, uint64_t last_byte);
/* Whether a call in `module` is indirect, or leads to `callee`, directly or through stubs and tail calls. */
bool calls_may_reach(struct module *module, struct call call, struct callee callee);

/* Whether direct calls are the only way into the function: nothing exports it, points to it or jumps to it. Slow. */
bool calls_are_all_direct(struct callee callee);
