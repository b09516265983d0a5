#include "agent/heap/ledger.h"

#include <errno.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "agent/heap/journal.h"
#include "agent/heap/lock.h"
#include "agent/heap/modules.h"
#include "agent/heap/ranges.h"
#include "agent/heap/sites.h"
#include "agent/heap/totals.h"

enum {
    SMALLEST_ARENA = 1 << 18,
    LARGEST_ARENA = 1 << 21
};

struct ledger_gate ledger_gate;
THREAD_LOCAL uint64_t ledger_dice;

static pid_t owner;
static unsigned visit;
static THREAD_LOCAL unsigned last_removal; /* the visit that it was in */
static _Atomic unsigned lockless_writers;
static THREAD_LOCAL int saved_errno;

/* The child of a fork has neither its parent's tables nor the threads that were using them. */
static void disown_parent(void)
{
    if (owner == getpid()) return;
    ledger_gate.open = false;
    lock_reset();
    lockless_writers = 0;
    owner = getpid();
    ledger_dice = 0;
    sites_disown_parent();
}

void ledger_open(void)
{
    const struct heap_settings *settings = (const void *)link_header()->settings;
    disown_parent();
    journal_open();
    blocks_open();
    ranges_open();
    totals_open();
    visit++;
    ledger_gate.sample_bytes = settings->sample_bytes;
    ledger_gate.initialized = python_is_initialized();
    ledger_gate.open = sites_open(settings->separate_threads);
}

static void close_tables(void)
{
    if (!atomic_exchange(&ledger_gate.open, false)) return;
    journal_close();
    blocks_close();
    ranges_close();
}

bool ledger_close(void)
{
    disown_parent();
    if (!lock_take()) {
        ledger_gate.open = false;
        return false;
    }
    close_tables();
    lock_release();
    return !lockless_writers;
}

static void count_missed_call(void)
{
    lockless_writers++;
    if (ledger_gate.open && link_active()) journal_body()->missed++;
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
    if (ledger_gate.open && link_active()) return true;
    close_tables();
    end();
    return false;
}

void ledger_catch_up(void)
{
    disown_parent();
    if (!begin()) return;
    bool initialized = python_is_initialized();
    if (atomic_exchange(&ledger_gate.initialized, initialized) != initialized) totals_set_shutdown(!initialized);
    end();
}

uint64_t ledger_seed(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return hash_slot((uint64_t)now.tv_nsec << 32 ^ (uint64_t)now.tv_sec ^ (uintptr_t)&ledger_dice, 64);
}

static void take_out(uint64_t address, struct block *block)
{
    if (blocks_remove(address, block)) totals_change_live(block->site, -(int64_t)block->bytes, -(int64_t)block->count);
}

static void put_in(const struct block *block, bool (*add)(const struct block *))
{
    if (add(block))
        totals_change_live(block->site, (int64_t)block->bytes, block->count);
    else
        journal_body()->missed++;
}

/* Each sampled block is weighed by the inverse of its chance, so every sum has the true one as its mean. */
static struct block weigh(uint64_t address, uint64_t size)
{
    uint64_t period = ledger_gate.sample_bytes, chance = size + !size;
    if (size >= period) return (struct block){address, size, 1, 0};
    return (struct block){address, size ? period : 0, (uint32_t)((period + ledger_roll(chance)) / chance), 0};
}

void ledger_add_block(uint64_t address, uint64_t size, const struct caller *caller)
{
    if (!begin()) return;
    take_out(address, &(struct block){0}); /* one that was freed unseen */
    struct call_stack natives = sites_unwind(caller);
    struct block block = weigh(address, size);
    block.site = sites_find(&natives, 0);
    totals_count_allocation(block.site, block.bytes, block.count);
    put_in(&block, blocks_add);
    end();
}

struct block ledger_remove_block(uint64_t address)
{
    struct block block = {0};
    if (!begin()) return block;
    take_out(address, &block);
    last_removal = visit;
    end();
    return block;
}

/* A removal in one visit is nothing to the next. */
static void restore(const struct block *block, bool (*add)(const struct block *))
{
    if (!block->site || !begin()) return;
    if (last_removal == visit) put_in(block, add);
    end();
}

void ledger_restore_block(const struct block *block)
{
    restore(block, blocks_add);
}

static struct block cut_out(uint64_t address, uint64_t size)
{
    uint64_t last = address + roundup(size, pages_size());
    struct block removed = {address, 0, 1, 0};
    for (struct piece piece; ranges_cut(address, last, &piece);) {
        totals_change_live(piece.site, -(int64_t)piece.bytes, -piece.count);
        removed.bytes += piece.bytes;
        removed.site = piece.site;
    }
    if (modules_overlap(address, last)) native_forget();
    return removed;
}

void ledger_add_range(uint64_t address, uint64_t size, bool is_private, const struct caller *caller)
{
    if (!begin()) return;
    cut_out(address, size);
    struct call_stack natives = sites_unwind(caller);
    bool pooled = is_private && natives.count && python_has_code_at(&natives.frames[natives.count - 1]);
    bool is_arena = pooled && powerof2(size) && size >= SMALLEST_ARENA && size <= LARGEST_ARENA;
    /* A free-threaded build reserves gigabytes for objects of every size, which are recorded one by one instead. */
    if (!pooled || !link_header()->runtime.layout.free_threaded) {
        struct block range = {address, size, 1, sites_find(&natives, is_arena ? HEAP_SITE_ARENA : 0)};
        totals_count_allocation(range.site, size, 1);
        put_in(&range, ranges_add);
    }
    end();
}

struct block ledger_remove_range(uint64_t address, uint64_t size)
{
    if (!size || address % pages_size() || !begin()) return (struct block){0};
    struct block removed = cut_out(address, size);
    last_removal = visit;
    end();
    return removed;
}

void ledger_restore_range(const struct block *range)
{
    restore(range, ranges_add);
}
