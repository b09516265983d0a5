/* What the unwinder asks about a site. Each answer is worked out once. */
#pragma once

#include "binary/module_rules.h"
#include "unwind/calls.h"
#include "unwind/prologue.h"

/* One instruction address in a module. It lives as long as the module set. */
struct site {
    struct module *module;
    uint64_t address; /* in the module's file */
    void *note;       /* NULL at first; the caller may cache its own data about the site here */
};

/* Every `struct site` is the first member of one of these. */
struct site_cache {
    struct site site;
    bool is_analyzed;
    bool is_return; /* a function can return to just after it */
    struct frame_rule rule;
    struct call call;
    struct site_inferences *inferences; /* what the machine code shows; NULL until the rule is not enough */
};

void site_analyze(struct site_cache *cache);

static inline const struct site_cache *site_facts(struct site *site)
{
    struct site_cache *cache = (struct site_cache *)site;
    if (!cache->is_analyzed) site_analyze(cache);
    return cache;
}

/* As epilogue_rule. `interrupted` says that the site is the next instruction, and not the end of a call. */
const struct frame_rule *site_epilogue_rule(struct site *site, bool interrupted);

enum frame_size {
    FRAME_BOUNDED,
    FRAME_DYNAMIC_DIRECT, /* of any size, but in a function that is only ever called directly */
    FRAME_UNKNOWABLE,
};

/* Sets `distance` for FRAME_BOUNDED. */
enum frame_size site_frame_size(struct site *site, struct frame_pointer_distance *distance);

/* The function that the site is in. False for code with neither symbol nor unwind record. */
bool site_function(struct site *site, struct callee *function);
/* Whether the function that `site` is in can return to just after `caller`. */
bool site_may_return_to(struct site *site, struct site *caller);
