#include "agent/heap/free_lists.h"

#include "agent/heap/records.h"
#include "agent/readable.h"

/* Rounded up from CPython's limits: 2,000 tuples of each length, and 200 or fewer objects of any other type. */
enum {
    MOST_TUPLES = 2048,
    MOST_OTHERS = 256,
    LONGEST_PREFIX = 32,   /* of the collector's header, before an object */
    MOST_TYPE_CHECKS = 16, /* at the blocks of one site */
};

static struct type {
    const char *name;
    uint16_t capacity;
    uint64_t address;
} types[] = {
    {"PyTuple_Type", MOST_TUPLES, 0},     {"PyList_Type", MOST_OTHERS, 0},      {"PyDict_Type", MOST_OTHERS, 0},
    {"PyFloat_Type", MOST_OTHERS, 0},     {"PyLong_Type", MOST_OTHERS, 0},      {"PyFrame_Type", MOST_OTHERS, 0},
    {"PyMethod_Type", MOST_OTHERS, 0},    {"PyCFunction_Type", MOST_OTHERS, 0}, {"PyContext_Type", MOST_OTHERS, 0},
    {"PyListIter_Type", MOST_OTHERS, 0},  {"PyTupleIter_Type", MOST_OTHERS, 0}, {"PyRange_Type", MOST_OTHERS, 0},
    {"PyRangeIter_Type", MOST_OTHERS, 0}, {"PySlice_Type", MOST_OTHERS, 0},     {NULL, 0, 0},
};

static bool enabled;
static struct block newest;

void free_lists_init(bool small_objects)
{
    enabled = small_objects;
    for (struct type *type = types; enabled && type->name; type++)
        type->address = (uintptr_t)interpreter_symbol(type->name);
}

void free_lists_open(void)
{
    newest.address = 0;
}

static uint16_t capacity_for(const struct block *block)
{
    uint64_t type_offset = (uint64_t)agent_header()->runtime.layout.object_type;
    for (uint64_t at = type_offset; at <= type_offset + LONGEST_PREFIX && at + sizeof at <= block->bytes;
         at += sizeof at) {
        if (!readable_at(block->address + at)) return 0; /* it may have been freed unseen */
        for (const struct type *type = types; type->name; type++)
            if (type->address && type->address == *(const uint64_t *)(block->address + at)) return type->capacity;
    }
    return 0;
}

void free_lists_block_added(uint64_t address, uint64_t size, uint32_t site)
{
    if (!enabled) return;
    if (newest.address) records_site(newest.site)->free_list = capacity_for(&newest);
    struct heap_site *totals = records_site(site);
    bool checks = size <= HEAP_LARGEST_SMALL_OBJECT && address % sizeof address == 0 && !totals->free_list &&
                  totals->type_checks < MOST_TYPE_CHECKS;
    totals->type_checks += checks;
    newest = (struct block){checks ? address : 0, size, 1, site};
}

void free_lists_block_removed(uint64_t address)
{
    if (newest.address == address) newest.address = 0;
}
