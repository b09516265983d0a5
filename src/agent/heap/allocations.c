#include "agent/heap/allocations.h"

#include <errno.h>
#include <unistd.h>

#include "agent/heap/free_lists.h"
#include "agent/heap/lock.h"
#include "agent/heap/mappings.h"
#include "agent/heap/modules.h"
#include "agent/heap/pools.h"
#include "agent/heap/records.h"
#include "agent/heap/resident.h"
#include "agent/heap/sites.h"
#include "util/macros.h"

enum {
    SMALLEST_ARENA = 1 << 18,
    LARGEST_ARENA = 1 << 21,
    SMALLEST_RESERVATION = 1 << 25, /* from this size on, malloc gives every block a fresh mapping */
};

struct allocations_state allocations_state;
THREAD_LOCAL uint64_t allocations_random_state;

static pid_t owner;
static unsigned run_number;
static THREAD_LOCAL unsigned last_removal_run; /* the run_number at this thread's last removal */
static THREAD_LOCAL uint32_t resized_site;
static _Atomic unsigned lockless_writers;
static THREAD_LOCAL int saved_errno;

/* The child of a fork has neither its parent's tables nor the threads that were using them. */
static void reset_after_fork(void)
{
    if (owner == getpid()) return;
    allocations_state.open = false;
    lock_reset();
    lockless_writers = 0;
    owner = getpid();
    allocations_random_state = 0;
    pages_mapped = 0;
    sites_reset_after_fork();
}

bool allocations_open(void)
{
    const struct heap_settings *settings = (const void *)agent_header()->settings;
    reset_after_fork();
    if (!records_open()) return false;
    blocks_open();
    mappings_open();
    free_lists_open();
    pools_open();
    totals_open();
    run_number++;
    allocations_state.sample_bytes = settings->sample_bytes;
    allocations_state.initialized = python_is_initialized();
    allocations_state.open = sites_open(settings);
    if (!allocations_state.open) records_close();
    return allocations_state.open;
}

static void measure_block(const struct block *block)
{
    uint64_t touched;
    if (block->bytes >= MAX(SMALLEST_RESERVATION, allocations_state.sample_bytes + 1) &&
        resident_touched(block->address, block->bytes, &touched))
        records_site(block->site)->untouched += block->bytes - touched;
}

/* Called when the interpreter shuts down, or else when pyprof detaches. */
static void measure_at_end(void)
{
    mappings_measure();
    for (uint32_t id = records_next_site(0); id; id = records_next_site(id)) records_site(id)->untouched = 0;
    blocks_each(measure_block);
    shared_body()->own_bytes = pages_mapped;
    shared_body()->at_end = resident_read();
}

static void close_tables(void)
{
    if (!atomic_exchange(&allocations_state.open, false)) return;
    if (!shared_body()->shutdown) measure_at_end();
    records_close();
    blocks_close();
    ranges_close();
}

bool allocations_close(void)
{
    reset_after_fork();
    if (!lock_take()) {
        allocations_state.open = false;
        return false;
    }
    close_tables();
    lock_release();
    return !lockless_writers;
}

static void count_missed_call(void)
{
    lockless_writers++;
    if (allocations_state.open && agent_is_active()) shared_body()->missed++;
    lockless_writers--;
}

static void unlock_tables(void)
{
    int error = saved_errno;
    lock_release();
    errno = error;
}

static bool lock_tables(void)
{
    int error = errno;
    if (!lock_take()) {
        count_missed_call();
        errno = error;
        return false;
    }
    saved_errno = error;
    if (allocations_state.open && agent_is_active()) return true;
    close_tables();
    unlock_tables();
    return false;
}

void allocations_sync(void)
{
    reset_after_fork();
    if (!lock_tables()) return;
    bool initialized = python_is_initialized();
    if (atomic_exchange(&allocations_state.initialized, initialized) != initialized) {
        measure_at_end();
        if (initialized) shared_body()->at_end = (struct heap_resident){0};
        totals_set_shutdown(!initialized);
    }
    unlock_tables();
}

uint64_t allocations_seed(void)
{
    return hash_mix(agent_clock(CLOCK_MONOTONIC), (uintptr_t)&allocations_random_state);
}

static void remove_live(uint64_t address, struct block *block, enum release release)
{
    if (!blocks_remove(address, block)) return;
    free_lists_block_removed(address);
    totals_remove_live(block->site, block->bytes, block->count, release);
}

static void add_live(const struct block *block)
{
    if (blocks_add(block))
        totals_add_live(block->site, block->bytes, block->count);
    else
        shared_body()->missed++;
}

/* Remembers the site of a block that is being resized. One from before the agent last started is ignored. */
static void note_removal(uint32_t site, enum release release)
{
    if (resized_site && last_removal_run == run_number) totals_note_low_point(resized_site);
    resized_site = release == RELEASE_RESIZE ? site : 0;
    last_removal_run = run_number;
}

static void end_addition(void)
{
    if (resized_site) note_removal(0, RELEASE_FREE);
    if (!shared_body()->shutdown) shared_body()->own_bytes = pages_mapped;
    mappings_measure_if_due();
    unlock_tables();
}

/* Weights a sampled block by the inverse of its probability, so that every sum is an unbiased estimate. */
static struct block weigh(uint64_t address, uint64_t size)
{
    uint64_t period = allocations_state.sample_bytes, chance = size + !size;
    if (size >= period) return (struct block){address, size, 1, 0};
    return (struct block){address, size ? period : 0, (uint32_t)((period + allocations_random_below(chance)) / chance),
                          0};
}

void allocations_add_block(uint64_t address, uint64_t size, const struct caller *caller)
{
    if (!lock_tables()) return;
    remove_live(address, &(struct block){0}, RELEASE_FREE); /* an earlier block here may have been freed unseen */
    struct backtrace natives = sites_unwind(caller);
    struct block block = weigh(address, size);
    block.site = sites_find(&natives, 0);
    totals_count_allocation(block.site, block.bytes, block.count);
    add_live(&block);
    free_lists_block_added(address, size, block.site);
    end_addition();
}

struct block allocations_remove_block(uint64_t address, enum release release)
{
    struct block block = {0};
    if (!lock_tables()) return block;
    remove_live(address, &block, release);
    note_removal(block.site, release);
    unlock_tables();
    return block;
}

void allocations_restore_block(const struct block *block)
{
    if (!block->site || !lock_tables()) return;
    if (last_removal_run == run_number) add_live(block);
    end_addition();
}

static uint32_t remove_mappings(uint64_t address, uint64_t size, enum release release)
{
    uint64_t last = address + ROUND_UP(size, pages_size());
    if (modules_overlap(address, last)) native_forget();
    return mappings_remove(address, last, release);
}

static bool hook_pool_at(uint64_t code)
{
    struct module *module = modules_find(code);
    if (module && module->pool == POOL_UNKNOWN) module->pool = pools_hook(&module->file) ? POOL_HOOKED : POOL_NONE;
    return module && module->pool == POOL_HOOKED;
}

/* The interpreter fills its arenas and its stacks of frames at once, and maps them too often to measure each. */
static uint32_t flags_of_mapping(uint64_t size, bool is_interpreters)
{
    if (!is_interpreters || size > LARGEST_ARENA) return HEAP_SITE_MAPPING;
    return IS_POWER_OF_TWO(size) && size >= SMALLEST_ARENA ? HEAP_SITE_ARENA : 0;
}

void allocations_add_range(uint64_t address, uint64_t size, enum mapping_origin origin, const struct caller *caller)
{
    if (!lock_tables()) return;
    remove_mappings(address, size, RELEASE_FREE);
    struct backtrace natives = sites_unwind(caller);
    bool is_interpreters =
        origin == MAPPING_PRIVATE && natives.count && python_has_code_at(&natives.frames[natives.count - 1]);
    /* The blocks of these pools are recorded one by one instead. A free-threaded build has one for all its objects. */
    bool is_pool = is_interpreters ? agent_header()->runtime.layout.free_threaded : hook_pool_at(caller->pc - 1);
    if (!is_pool) {
        uint32_t site = sites_find(&natives, flags_of_mapping(size, is_interpreters));
        mappings_add((struct range){address, size, 0, site, false}, origin != MAPPING_MOVED);
    }
    end_addition();
}

struct range allocations_remove_range(uint64_t address, uint64_t size, enum release release)
{
    if (!size || address % pages_size() || !lock_tables()) return (struct range){0};
    struct range removed = {address, size, 0, remove_mappings(address, size, release), false};
    note_removal(removed.site, release);
    unlock_tables();
    return removed;
}

void allocations_restore_range(const struct range *range)
{
    if (!range->site || !lock_tables()) return;
    if (last_removal_run == run_number) mappings_add(*range, false);
    end_addition();
}

void allocations_hook_pool_at(uint64_t code)
{
    if (!lock_tables()) return;
    sites_forget_unloaded();
    hook_pool_at(code);
    unlock_tables();
}

void allocations_hook_pool(const struct loaded_file *file)
{
    if (!lock_tables()) return;
    pools_hook(file);
    unlock_tables();
}
