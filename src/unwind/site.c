#include "unwind/site.h"

#include "binary/function_start.h"
#include "unwind/epilogue.h"
#include "util/alloc.h"

struct site_inferences {
    bool has_epilogue, has_frame_size, has_function;

    uint64_t epilogue_key; /* a hash of where the walk began, and of the code there if it can change */
    struct frame_rule epilogue;

    enum frame_size frame_size;
    struct frame_pointer_distance distance;

    struct callee function;    /* without a module if it is unknown */
    struct callee last_callee; /* that the call at this site was found to lead to */
};

void site_analyze(struct site_cache *cache)
{
    cache->rule = module_frame_rule(cache->site.module, cache->site.address);
    cache->call = calls_ending_at(cache->site.module, cache->site.address);
    cache->is_return = cache->call.is_indirect || cache->call.target || cache->rule.is_signal;
    cache->is_analyzed = cache->is_return || cache->site.module->file; /* a JIT compiler may still put a call here */
}

static struct site_inferences *inferences_of(struct site *site)
{
    struct site_cache *cache = (struct site_cache *)site;
    if (!cache->inferences) cache->inferences = arena_alloc(&site->module->storage, sizeof *cache->inferences);
    return cache->inferences;
}

const struct frame_rule *site_epilogue_rule(struct site *site, bool interrupted)
{
    struct site_inferences *known = inferences_of(site);
    uint64_t next = site->address + !interrupted, key = next;
    if (!site->module->file) {
        /* A JIT compiler reuses its memory. Once the process is gone, the last rule for this site is kept. */
        uint8_t buffer[64];
        struct cpu_code code = module_remote_code(site->module, next, buffer, sizeof buffer);
        key = code.size ? map_hash(code.bytes, code.size, next) : known->epilogue_key;
    }
    if (!EXCHANGE(known->has_epilogue, true) || key != known->epilogue_key)
        known->epilogue = epilogue_rule(site->module, next);
    known->epilogue_key = key;
    return &known->epilogue;
}

bool site_function(struct site *site, struct callee *function)
{
    struct site_inferences *known = inferences_of(site);
    struct address_range part;
    if (!EXCHANGE(known->has_function, true) && module_part(site->module, site->address, &part))
        known->function = (struct callee){site->module, module_function_start(site->module, site->address)};
    *function = known->function;
    return function->module != NULL;
}

static enum frame_size find_frame_size(struct site *site, struct frame_pointer_distance *distance)
{
    struct callee function;
    if (!site_function(site, &function)) return FRAME_UNKNOWABLE;
    if (prologue_distance(site->module, site->address, distance)) return FRAME_BOUNDED;
    return calls_are_all_direct(function) ? FRAME_DYNAMIC_DIRECT : FRAME_UNKNOWABLE;
}

enum frame_size site_frame_size(struct site *site, struct frame_pointer_distance *distance)
{
    struct site_inferences *known = inferences_of(site);
    if (!EXCHANGE(known->has_frame_size, true)) known->frame_size = find_frame_size(site, &known->distance);
    *distance = known->distance;
    return known->frame_size;
}

bool site_may_return_to(struct site *site, struct site *caller)
{
    struct callee function, *last = &inferences_of(caller)->last_callee;
    if (!site_function(site, &function) || site_facts(caller)->rule.is_signal) return true;
    if (last->module == function.module && last->start == function.start) return true;
    if (!calls_may_reach(caller->module, site_facts(caller)->call, function)) return false;
    *last = function;
    return true;
}
