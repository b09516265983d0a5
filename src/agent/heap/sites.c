#include "agent/heap/sites.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "agent/hash_table.h"
#include "agent/heap/pools.h"
#include "agent/heap/python.h"
#include "agent/heap/records.h"
#include "agent/heap/workers.h"

enum {
    CACHE_BITS = 14
};

/* Maps the hash of a whole stack to its site, so that a known stack needs no look-up of its nodes. */
static struct cached {
    uint64_t hash;
    uint32_t site;
} cache[1 << CACHE_BITS];

static uint32_t overflow_site;
static bool separate_threads, sees_every_block;
static THREAD_LOCAL int32_t own_tid;
static _Atomic unsigned unloads_begun, unloads_ended;
static unsigned unloads_seen;

void sites_unloading(bool begins)
{
    atomic_fetch_add(begins ? &unloads_begun : &unloads_ended, 1);
}

void sites_reset_after_fork(void)
{
    unloads_begun = unloads_ended;
    own_tid = 0;
}

static uint32_t site_of(const struct heap_stack *stack)
{
    return records_intern(HEAP_SITE, stack, sizeof *stack, sizeof(struct heap_site));
}

bool sites_open(const struct heap_settings *settings)
{
    separate_threads = settings->separate_threads;
    sees_every_block = !settings->sample_bytes;
    workers_open();
    pages_clear(cache, sizeof cache);
    overflow_site = site_of(&(struct heap_stack){.flags = HEAP_SITE_OVERFLOW});
    native_forget();
    python_open();
    return overflow_site;
}

/* While an unload is under way, another library can take its place at any moment. */
void sites_forget_unloaded(void)
{
    if (unloads_seen == unloads_begun) return;
    unloads_seen = unloads_ended;
    native_forget();
}

struct backtrace sites_unwind(const struct caller *caller)
{
    sites_forget_unloaded();
    return native_unwind(*caller);
}

static uint32_t intern(struct heap_stack stack)
{
    bool has_python = stack.flags & HEAP_SITE_WORKER || python_intern(&stack.python);
    uint32_t site = has_python && native_intern(&stack.native) ? site_of(&stack) : 0;
    return site ? site : overflow_site;
}

uint32_t sites_find(const struct backtrace *natives, uint32_t flags)
{
    if (!own_tid) own_tid = (int32_t)syscall(SYS_gettid);
    struct heap_stack stack = {.flags = flags | (natives->cut ? SNAPSHOT_STACK_CUT : 0),
                               .tid = separate_threads ? own_tid : 0};
    uint64_t python_hash = python_walk(natives, &stack.flags);
    uint32_t pools = sees_every_block ? pools_on_stack(natives) : 0;
    bool is_python = stack.flags & SNAPSHOT_PYTHON_THREAD;
    if (pools && !is_python) {
        workers_note(own_tid, 0, 0);
        python_hash = stack.python = workers_find_caller(pools);
        if (stack.python) stack.flags |= HEAP_SITE_WORKER;
    }
    uint64_t hash = hash_mix(hash_mix(natives->hash, (uint64_t)stack.flags << 32 | (uint32_t)stack.tid), python_hash);
    struct cached *cached = &cache[hash % (1 << CACHE_BITS)];
    if (cached->hash != hash || !cached->site) *cached = (struct cached){hash, intern(stack)};
    bool is_whole = !(stack.flags & (SNAPSHOT_FRAMES_BROKEN | SNAPSHOT_FRAMES_CUT));
    if (is_python) workers_note(own_tid, pools, pools && is_whole ? records_site(cached->site)->stack.python : 0);
    return cached->site;
}
