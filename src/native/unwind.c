#include "native/unwind.h"

#include "native/site.h"

enum unwind_result unwind_stack(struct address_space *space, const struct registers *start,
                                const struct stack_copy *stack, native_stack *frames)
{
    struct registers registers = *start;
    frames->count = 0;
    for (bool interrupted = true;;) {
        struct site *site = address_space_site(space, registers.values[REGISTER_PC] - !interrupted);
        if (!site) return UNWIND_FAILED;
        struct site_cache *cache = site_cache_of(site);
        if (!cache->has_rule) cache->rule = frame_rule_at(site->module, site->address);
        cache->has_rule = true;
        uint64_t sp = registers.values[REGISTER_SP], cfa = sp;
        VEC_PUSH(frames, (struct native_frame){site, sp, sp});
        if (cache->rule.kind == RULE_OUTERMOST) return UNWIND_COMPLETE;
        if (cache->rule.kind == RULE_NONE) return UNWIND_FAILED;
        enum step_result result = frame_rule_apply(&cache->rule, stack, &registers, &cfa);
        if (result == STEP_COPY_ENDED) return UNWIND_COPY_ENDED;
        if (result == STEP_FAILED || registers.values[REGISTER_SP] <= sp) return UNWIND_FAILED;
        VEC_LAST(frames).cfa = cfa;
        interrupted = cache->rule.is_signal;
    }
}
