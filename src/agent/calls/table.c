#include "agent/calls/table.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 64
};

static struct table_slot *find_slot(const struct table *table, struct table_key key)
{
    uint64_t hash = (key.name + 3 * key.file + ((uint64_t)key.line << 20)) * UINT64_C(0x9e3779b97f4a7c15);
    for (uint32_t i = (uint32_t)(hash >> 40);; i++) {
        struct table_slot *slot = &table->slots[i & (table->capacity - 1)];
        if ((slot->name == key.name && slot->file == key.file && slot->line == key.line) || !slot->function)
            return slot;
    }
}

uint32_t table_get(const struct table *table, struct table_key key)
{
    return table->slots ? find_slot(table, key)->function : 0;
}

static bool grow(struct table *table)
{
    struct table larger = {.count = table->count, .capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots) return false;
    for (uint32_t i = 0; i < table->capacity; i++) {
        struct table_slot slot = table->slots[i];
        if (slot.function) *find_slot(&larger, (struct table_key){slot.name, slot.file, slot.line}) = slot;
    }
    free(table->slots);
    *table = larger;
    return true;
}

bool table_put(struct table *table, struct table_key key, uint32_t function)
{
    if (table->count >= table->capacity / 2 && !grow(table)) return false;
    *find_slot(table, key) = (struct table_slot){key.name, key.file, key.line, function};
    table->count++;
    return true;
}

void table_deinit(struct table *table)
{
    free(table->slots);
    *table = (struct table){0};
}
