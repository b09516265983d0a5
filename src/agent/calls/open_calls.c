#include "agent/calls/open_calls.h"

#include "agent/calls/python.h"

enum {
    SHARDS = 64,
    CACHE_LINE = 64,
    FRAME_ALIGNMENT = 16,
};

/* Each shard locks every SHARDS-th bucket. Only a free-threaded build takes the locks. */
static struct shard {
    _Alignas(CACHE_LINE) pthread_mutex_t lock;
    uint32_t first_free;
} shards[SHARDS];

void open_calls_reset(void)
{
    for (int i = 0; i < SHARDS; i++) shards[i] = (struct shard){.lock = PTHREAD_MUTEX_INITIALIZER};
}

/* Frames that are close have close buckets, so a small program touches few pages. */
static uint32_t bucket_of(uint64_t frame)
{
    return (uint32_t)(frame / FRAME_ALIGNMENT % CALLS_OPEN_CALL_BUCKETS);
}

static struct shard *lock_shard(uint64_t frame)
{
    struct shard *shard = &shards[bucket_of(frame) % SHARDS];
    if (python_layout()->free_threaded) pthread_mutex_lock(&shard->lock);
    return shard;
}

static void unlock_shard(struct shard *shard)
{
    if (python_layout()->free_threaded) pthread_mutex_unlock(&shard->lock);
}

/* The link that leads to the frame's record, or else the one that ends its bucket. */
static uint32_t *find_link(uint64_t frame)
{
    uint32_t *link = &globals.body->open_call_buckets[bucket_of(frame)];
    while (*link && open_calls_get(*link)->frame != frame) link = &open_calls_get(*link)->next;
    return link;
}

uint32_t open_calls_find(uint64_t frame)
{
    struct shard *shard = lock_shard(frame);
    uint32_t number = *find_link(frame);
    unlock_shard(shard);
    return number;
}

static uint32_t allocate(struct shard *shard)
{
    uint32_t number = shard->first_free;
    if (number)
        shard->first_free = open_calls_get(number)->next;
    else if (globals.body->open_call_count < CALLS_MOST_OPEN_CALLS)
        number = __atomic_add_fetch(&globals.body->open_call_count, 1, __ATOMIC_RELAXED);
    if (!number || number >= CALLS_MOST_OPEN_CALLS) {
        globals_add_finding(CALLS_TOO_MANY_SUSPENDED);
        return 0;
    }
    open_calls_get(number)->next = 0;
    return number;
}

uint32_t open_calls_add(uint64_t frame)
{
    struct shard *shard = lock_shard(frame);
    uint32_t *link = find_link(frame), number = *link ? *link : allocate(shard);
    if (number) {
        struct calls_open_call *call = open_calls_get(number);
        *call = (struct calls_open_call){.frame = frame, .next = call->next};
        *link = number;
    }
    unlock_shard(shard);
    return number;
}

void open_calls_remove(uint32_t number)
{
    struct calls_open_call *call = open_calls_get(number);
    struct shard *shard = lock_shard(call->frame);
    uint32_t *link = find_link(call->frame);
    if (*link == number) {
        *link = call->next;
        *call = (struct calls_open_call){.next = shard->first_free};
        shard->first_free = number;
    }
    unlock_shard(shard);
}
