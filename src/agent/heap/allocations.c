#include "agent/heap/allocations.h"

#include <errno.h>
#include <unistd.h>

#include "agent/heap/free_lists.h"
#include "agent/heap/journal.h"
#include "agent/heap/lock.h"
#include "agent/heap/mappings.h"
#include "agent/heap/modules.h"
#include "agent/heap/pools.h"
#include "agent/heap/resident.h"
#include "agent/heap/sites.h"
#include "util/macros.h"

enum {
    SMALLEST_ARENA = 1 << 18,
    LARGEST_ARENA = 1 << 21,
    SMALLEST_RESERVATION = 1 << 25, /* from this size on, malloc gives every block a fresh mapping */
};

struct allocations_gate allocations_gate;
THREAD_LOCAL uint64_t allocations_dice;

static pid_t owner;
static unsigned visit;
static THREAD_LOCAL unsigned last_removal; /* the visit that it was in */
static THREAD_LOCAL uint32_t resized_site;
static _Atomic unsigned lockless_writers;
static THREAD_LOCAL int saved_errno;

/* The child of a fork has neither its parent's tables nor the threads that were using them. */
static void disown_parent(void)
{
    if (owner == getpid()) return;
    allocations_gate.open = false;
    lock_reset();
    lockless_writers = 0;
    owner = getpid();
    allocations_dice = 0;
    pages_mapped = 0;
    sites_disown_parent();
}

bool allocations_open(void)
{
    const struct heap_settings *settings = (const void *)link_header()->settings;
    disown_parent();
    if (!journal_open()) return false;
    blocks_open();
    mappings_open();
    free_lists_open();
    pools_open();
    totals_open();
    visit++;
    allocations_gate.sample_bytes = settings->sample_bytes;
    allocations_gate.initialized = python_is_initialized();
    allocations_gate.open = sites_open(settings);
    if (!allocations_gate.open) journal_close();
    return allocations_gate.open;
}

static void measure_block(const struct block *block)
{
    uint64_t touched;
    if (block->bytes >= MAX(SMALLEST_RESERVATION, allocations_gate.sample_bytes + 1) &&
        resident_touched(block->address, block->bytes, &touched))
        journal_site(block->site)->untouched += block->bytes - touched;
}

/* At the shutdown, or else when pyprof leaves. */
static void measure_at_end(void)
{
    mappings_measure();
    for (uint32_t id = journal_next_site(0); id; id = journal_next_site(id)) journal_site(id)->untouched = 0;
    blocks_each(measure_block);
    journal_body()->own_bytes = pages_mapped;
    journal_body()->at_end = resident_read();
}

static void close_tables(void)
{
    if (!atomic_exchange(&allocations_gate.open, false)) return;
    if (!journal_body()->shutdown) measure_at_end();
    journal_close();
    blocks_close();
    ranges_close();
}

bool allocations_close(void)
{
    disown_parent();
    if (!lock_take()) {
        allocations_gate.open = false;
        return false;
    }
    close_tables();
    lock_release();
    return !lockless_writers;
}

static void count_missed_call(void)
{
    lockless_writers++;
    if (allocations_gate.open && link_active()) journal_body()->missed++;
    lockless_writers--;
}

static void end(void)
{
    int error = saved_errno;
    lock_release();
    errno = error;
}

static bool begin(void)
{
    int error = errno;
    if (!lock_take()) {
        count_missed_call();
        errno = error;
        return false;
    }
    saved_errno = error;
    if (allocations_gate.open && link_active()) return true;
    close_tables();
    end();
    return false;
}

void allocations_catch_up(void)
{
    disown_parent();
    if (!begin()) return;
    bool initialized = python_is_initialized();
    if (atomic_exchange(&allocations_gate.initialized, initialized) != initialized) {
        measure_at_end();
        if (initialized) journal_body()->at_end = (struct heap_resident){0};
        totals_set_shutdown(!initialized);
    }
    end();
}

uint64_t allocations_seed(void)
{
    return hash_mix(agent_clock(CLOCK_MONOTONIC), (uintptr_t)&allocations_dice);
}

static void take_out(uint64_t address, struct block *block, enum release release)
{
    if (!blocks_remove(address, block)) return;
    free_lists_block_removed(address);
    totals_remove_live(block->site, block->bytes, block->count, release);
}

static void put_in(const struct block *block)
{
    if (blocks_add(block))
        totals_add_live(block->site, block->bytes, block->count);
    else
        journal_body()->missed++;
}

/* A removal in one visit is nothing to the next. */
static void note_removal(uint32_t site, enum release release)
{
    if (resized_site && last_removal == visit) totals_end_resize(resized_site);
    resized_site = release == RELEASE_RESIZE ? site : 0;
    last_removal = visit;
}

static void end_addition(void)
{
    if (resized_site) note_removal(0, RELEASE_FREE);
    if (!journal_body()->shutdown) journal_body()->own_bytes = pages_mapped;
    mappings_measure_if_due();
    end();
}

/* Each sampled block is weighed by the inverse of its chance, so every sum has the true one as its mean. */
static struct block weigh(uint64_t address, uint64_t size)
{
    uint64_t period = allocations_gate.sample_bytes, chance = size + !size;
    if (size >= period) return (struct block){address, size, 1, 0};
    return (struct block){address, size ? period : 0, (uint32_t)((period + allocations_roll(chance)) / chance), 0};
}

void allocations_add_block(uint64_t address, uint64_t size, const struct caller *caller)
{
    if (!begin()) return;
    take_out(address, &(struct block){0}, RELEASE_FREE); /* one that was freed unseen */
    struct call_stack natives = sites_unwind(caller);
    struct block block = weigh(address, size);
    block.site = sites_find(&natives, 0);
    totals_count_allocation(block.site, block.bytes, block.count);
    put_in(&block);
    free_lists_block_added(address, size, block.site);
    end_addition();
}

struct block allocations_remove_block(uint64_t address, enum release release)
{
    struct block block = {0};
    if (!begin()) return block;
    take_out(address, &block, release);
    note_removal(block.site, release);
    end();
    return block;
}

void allocations_restore_block(const struct block *block)
{
    if (!block->site || !begin()) return;
    if (last_removal == visit) put_in(block);
    end_addition();
}

static uint32_t cut_out(uint64_t address, uint64_t size, enum release release)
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
    if (!begin()) return;
    cut_out(address, size, RELEASE_FREE);
    struct call_stack natives = sites_unwind(caller);
    bool is_interpreters =
        origin == MAPPING_PRIVATE && natives.count && python_has_code_at(&natives.frames[natives.count - 1]);
    /* The blocks of these pools are recorded one by one instead. A free-threaded build has one for all its objects. */
    bool is_pool = is_interpreters ? link_header()->runtime.layout.free_threaded : hook_pool_at(caller->pc - 1);
    if (!is_pool) {
        uint32_t site = sites_find(&natives, flags_of_mapping(size, is_interpreters));
        mappings_add((struct range){address, size, 0, site, false}, origin != MAPPING_MOVED);
    }
    end_addition();
}

struct range allocations_remove_range(uint64_t address, uint64_t size, enum release release)
{
    if (!size || address % pages_size() || !begin()) return (struct range){0};
    struct range removed = {address, size, 0, cut_out(address, size, release), false};
    note_removal(removed.site, release);
    end();
    return removed;
}

void allocations_restore_range(const struct range *range)
{
    if (!range->site || !begin()) return;
    if (last_removal == visit) mappings_add(*range, false);
    end_addition();
}

void allocations_hook_pool_at(uint64_t code)
{
    if (!begin()) return;
    sites_forget_unloaded();
    hook_pool_at(code);
    end();
}

void allocations_hook_pool(const struct loaded_file *file)
{
    if (!begin()) return;
    pools_hook(file);
    end();
}
