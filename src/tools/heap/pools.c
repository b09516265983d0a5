#include "tools/heap/pools.h"

#include <string.h>

#include "profile/amount.h"
#include "util/alloc.h"
#include "util/text.h"

/* Strings from each allocator's messages or settings, which survive stripping. */
static const struct {
    const char *allocator, *text;
} signatures[] = {
    {"jemalloc", "<jemalloc>: "},
    {"mimalloc", "mimalloc: "},
    {"tcmalloc", "TCMALLOC_"},
    {"tbbmalloc", "TBBmalloc: "},
};

void heap_pools_deinit(struct heap_pools *pools)
{
    MAP_EACH (slot, &pools->by_module) free(slot->pointer);
    map_deinit(&pools->by_module);
    VEC_FREE(&pools->found);
}

static const char *allocator_in(struct module *module)
{
    if (!module_links_to(module, "mmap") && !module_links_to(module, "mmap64")) return NULL;
    struct cpu_code constants = binary_constants(module_file(module));
    for (size_t i = 0; constants.size && i < ARRAY_LENGTH(signatures); i++)
        if (memmem(constants.bytes, constants.size, signatures[i].text, strlen(signatures[i].text)))
            return signatures[i].allocator;
    return NULL;
}

struct heap_pool *heap_pools_find(struct heap_pools *pools, struct module *module)
{
    struct heap_pool *pool = map_get_pointer(&pools->by_module, (uintptr_t)module);
    if (!pool) {
        pool = alloc_zeroed(1, sizeof *pool);
        *pool = (struct heap_pool){.module = module, .allocator = allocator_in(module)};
        map_put_pointer(&pools->by_module, (uintptr_t)module, pool);
        if (pool->allocator) VEC_PUSH(&pools->found, pool);
    }
    return pool->allocator ? pool : NULL;
}

loaded_pools heap_pools_list(struct heap_pools *pools, struct module_set *modules, pid_t pid)
{
    loaded_pools loaded = {0};
    CLEANUP(maps_deinit) struct maps maps = {0};
    if (!maps_read(&maps, pid)) return loaded;
    struct address_space *space = address_space_create(modules, pid);
    address_space_update(space, &maps);
    VEC_EACH (mapping, &maps.mappings) {
        struct site *site = mapping->executable ? address_space_site(space, mapping->start) : NULL;
        struct heap_pool *pool = site ? heap_pools_find(pools, site->module) : NULL;
        if (pool) VEC_PUSH(&loaded, (struct loaded_pool){pool, {mapping->start, mapping->end}});
    }
    address_space_destroy(space);
    return loaded;
}

static bool holds(struct address_range code, uint64_t address)
{
    return code.start <= address && address < code.end;
}

void heap_pools_mark_unhooked(const loaded_pools *loaded, const struct heap_body *body, uint64_t interpreter_code)
{
    VEC_EACH (each, loaded) {
        bool is_seen = holds(each->code, interpreter_code) || holds(each->code, body->malloc_code);
        for (size_t i = 0; i < HEAP_MOST_POOLS; i++) is_seen |= holds(each->code, body->hooked_pools[i]);
        if (!is_seen) each->pool->is_hidden = each->pool->predates_agent = true;
    }
}

void heap_pools_note(const struct heap_pools *pools, struct profile *profile)
{
    VEC_EACH (each, &pools->found) {
        const struct heap_pool *pool = *each;
        AUTO_FREE char *note = alloc_printf(
            "%s has an allocator of its own (%s), and pyprof cannot see its blocks. The pages that it mapped count for "
            "the peak and not as leaks; it held %s of them at the end.%s",
            text_base_name(module_path(pool->module)), pool->allocator, amount_in(UNIT_BYTES, pool->held).text,
            pool->predates_agent ? " What it had mapped before the attach shows only in resident memory." : "");
        if (pool->is_hidden) profile_add_note(profile, note);
    }
}
