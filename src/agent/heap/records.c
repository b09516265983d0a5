#include "agent/heap/records.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "agent/hash_table.h"
#include "agent/heap/pages.h"
#include "util/macros.h"

struct slot {
    uint32_t hash, id;
};

struct heap_body *records_view;
static size_t view_size;
static struct hash_table known;
static bool is_full;

static uint64_t key_of(const void *slot)
{
    return ((const struct slot *)slot)->hash;
}

static const struct hash_table_type table_type = {sizeof(struct slot), key_of,    .least_bits = 12,
                                                  .most_percent = 50,  pages_map, pages_unmap};

/* With an `old_size` of 0, the old mapping stays too. */
static bool map_view(void *old, size_t old_size, size_t size)
{
    void *view = (void *)syscall(SYS_mremap, old, old_size, size, MREMAP_MAYMOVE);
    if (view == MAP_FAILED) return false;
    madvise(view, size, MADV_DONTFORK);
    records_view = view;
    view_size = size;
    return true;
}

static bool extend_view(size_t needed)
{
    if (needed > agent_header()->body_size) return false;
    return needed <= view_size || map_view(records_view, view_size, ROUND_UP(needed + needed / 4, pages_size()));
}

bool records_open(void)
{
    known = (struct hash_table){0};
    is_full = false;
    shared_body()->records_end = HEAP_FIRST_ID;
    return map_view(agent_body, 0, RECORDS_FIRST_MAPPED);
}

void records_close(void)
{
    hash_table_deinit(&known, &table_type);
    syscall(SYS_munmap, records_view, view_size);
}

static uint64_t word_at(const void *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, (const char *)bytes + offset, sizeof word);
    return word;
}

static uint32_t hash_of(uint64_t hash, const void *key, size_t size)
{
    for (size_t i = 0; i < size; i += sizeof hash) hash = hash_mix(hash, word_at(key, i));
    return (uint32_t)hash;
}

static bool matches(const struct record *record, uint32_t type, const void *key, size_t key_size, size_t size)
{
    if (record->type != type || record->size != size) return false;
    for (size_t i = 0; i < key_size; i += sizeof(uint64_t))
        if (word_at(record->body, i) != word_at(key, i)) return false;
    return true;
}

static uint32_t append(uint32_t type, const void *key, size_t key_size, size_t size, uint32_t hash)
{
    uint32_t id = shared_body()->records_end;
    uint64_t end = (uint64_t)id + heap_record_words((uint32_t)size);
    is_full = is_full || !extend_view(sizeof(struct heap_body) + end * sizeof end) ||
              !hash_table_reserve(&known, &table_type);
    if (is_full) return 0;
    struct record *record = records_get(id);
    record->type = type;
    record->size = (uint32_t)size;
    memcpy(record->body, key, key_size);
    atomic_store_explicit(&shared_body()->records_end, (uint32_t)end, memory_order_release);
    hash_table_insert(&known, &table_type, &(struct slot){hash, id});
    return id;
}

uint32_t records_intern(enum heap_record_type type, const void *key, size_t key_size, size_t size)
{
    uint32_t hash = hash_of(type, key, key_size);
    const struct slot *slot;
    HASH_TABLE_PROBE (slot, &known, hash)
        if (slot->hash == hash && matches(records_get(slot->id), type, key, key_size, size)) return slot->id;
    return append(type, key, key_size, size, hash);
}

uint32_t records_next_site(uint32_t id)
{
    do id = id ? id + heap_record_words(records_get(id)->size) : HEAP_FIRST_ID;
    while (id < shared_body()->records_end && records_get(id)->type != HEAP_SITE);
    return id < shared_body()->records_end ? id : 0;
}
