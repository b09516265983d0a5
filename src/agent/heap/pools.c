#include "agent/heap/pools.h"

#include <dlfcn.h>

#include "agent/heap/records.h"

static struct pool {
    uint64_t bias, code, code_size;
    struct pool_slot slots[POOL_MOST_SLOTS];
    size_t slot_count; /* 0 in a free entry */
} pools[HEAP_MOST_POOLS];

static uint64_t word_at(uint64_t address)
{
    return *(const uint64_t *)address;
}

/* Another library, or the same one afresh, may have been loaded in its place. */
static bool is_hooked(const struct pool *pool, const struct loaded_file *file)
{
    const struct pool_slot *slot = pool->slots;
    return pool->slot_count && pool->bias == file->bias && loaded_holds(file, slot->address, sizeof(uint64_t), PF_R) &&
           word_at(slot->address) == slot->hook;
}

static void unhook(struct pool *pool, const struct loaded_file *file)
{
    while (pool->slot_count) {
        const struct pool_slot *slot = &pool->slots[--pool->slot_count];
        loaded_replace(file, slot->address, slot->hook, slot->original);
    }
}

static bool hook(struct pool *pool, const struct loaded_file *file)
{
    pool->bias = file->bias;
    pool->slot_count =
        pool_arrow_is_in(file) ? pool_arrow_find(file, pool->slots) : pool_polars_find(file, pool->slots);
    for (const struct pool_slot *slot = pool->slots; slot < pool->slots + pool->slot_count; slot++)
        if (!loaded_replace(file, slot->address, slot->original, slot->hook)) unhook(pool, file);
    const Elf64_Phdr *code = pool->slot_count ? loaded_segment_at(file, pool->slots[0].original) : NULL;
    pool->code = code ? file->bias + code->p_vaddr : 0;
    pool->code_size = code ? code->p_memsz : 0;
    return pool->slot_count;
}

static bool may_have_pool(const struct loaded_file *file)
{
    return pool_arrow_is_in(file) || pool_polars_is_in(file);
}

void pools_open(void)
{
    for (size_t i = 0; i < HEAP_MOST_POOLS; i++)
        shared_body()->hooked_pools[i] = pools[i].slot_count ? pools[i].slots[0].original : 0;
}

bool pools_hook(const struct loaded_file *file)
{
    if (!may_have_pool(file)) return false;
    struct pool *vacant = NULL;
    for (struct pool *pool = pools; pool < pools + HEAP_MOST_POOLS; pool++) {
        if (is_hooked(pool, file)) return true;
        if (!pool->slot_count || pool->bias == file->bias) vacant = pool;
    }
    bool hooked = vacant && hook(vacant, file);
    pools_open();
    return hooked;
}

uint32_t pools_on_stack(const struct backtrace *natives)
{
    uint32_t found = 0;
    for (size_t i = 0; i < HEAP_MOST_POOLS; i++)
        for (size_t depth = pools[i].slot_count ? natives->count : 0; depth-- && !(found >> i);)
            found |= (uint32_t)(natives->frames[depth].call.pc - pools[i].code < pools[i].code_size) << i;
    return found;
}

struct candidates {
    void (*hook_with_lock)(const struct loaded_file *file);
    uint64_t biases[HEAP_MOST_POOLS];
    size_t count;
};

static void list_candidate(const struct loaded_file *file, void *context)
{
    struct candidates *candidates = context;
    if (candidates->count < HEAP_MOST_POOLS && may_have_pool(file))
        candidates->biases[candidates->count++] = file->bias;
}

static void hook_candidate(const struct loaded_file *file, void *context)
{
    const struct candidates *candidates = context;
    for (size_t i = 0; i < candidates->count; i++)
        if (candidates->biases[i] == file->bias) candidates->hook_with_lock(file);
}

/* dladdr() waits for a load that is under way. A library that comes later is found when its constructors run. */
void pools_hook_loaded(void (*hook_with_lock)(const struct loaded_file *file))
{
    struct candidates candidates = {.hook_with_lock = hook_with_lock};
    loaded_each(list_candidate, &candidates);
    dladdr(pools, &(Dl_info){0});
    loaded_each(hook_candidate, &candidates);
}

static void unhook_file(const struct loaded_file *file, __attribute__((unused)) void *context)
{
    for (struct pool *pool = pools; pool < pools + HEAP_MOST_POOLS; pool++)
        if (is_hooked(pool, file)) unhook(pool, file);
}

void pools_unhook(void)
{
    loaded_each(unhook_file, NULL);
}
