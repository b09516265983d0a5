#include "binary/symbols.h"

#include <string.h>

#include "binary/range_index.h"
#include "binary/symbol_name.h"
#include "util/alloc.h"

/* Sorting costs as much as this many linear searches, and `pyprof dump` makes fewer. */
enum {
    SEARCHES_BEFORE_INDEX = 256
};

struct symbols {
    symbol_list list;
    size_t searches;
    VEC(const struct symbol *) sorted; /* of two that cover an address, the better comes later */
    struct range_index index;
};

static int compare_symbols(const void *first, const void *second)
{
    const struct symbol *a = *(const struct symbol *const *)first, *b = *(const struct symbol *const *)second;
    if (a->range.start != b->range.start) return a->range.start < b->range.start ? -1 : 1;
    if (a->rank != b->rank) return a->rank > b->rank ? -1 : 1;
    return strcmp(b->name, a->name);
}

struct symbols *symbols_create(struct binary *file)
{
    struct symbols *symbols = alloc_zeroed(1, sizeof *symbols);
    uint64_t revision = binary_revision(file);
    binary_list_functions(file, &symbols->list);
    /* A library that has been unloaded can be overwritten while its last samples are still being named. */
    if (!revision || binary_revision(file) != revision) VEC_FREE(&symbols->list);
    return symbols;
}

void symbols_destroy(struct symbols *symbols)
{
    if (!symbols) return;
    VEC_FREE(&symbols->list);
    VEC_FREE(&symbols->sorted);
    range_index_deinit(&symbols->index);
    free(symbols);
}

static void build_index(struct symbols *symbols)
{
    VEC_EACH (symbol, &symbols->list) VEC_PUSH(&symbols->sorted, symbol);
    if (!symbols->sorted.count) return;
    qsort(symbols->sorted.items, symbols->sorted.count, sizeof(struct symbol *), compare_symbols);
    for (size_t i = 0; i < symbols->sorted.count; i++)
        range_index_add(&symbols->index, symbols->sorted.items[i]->range, i);
    range_index_sort(&symbols->index);
}

static const struct symbol *search_list(const struct symbols *symbols, uint64_t address)
{
    const struct symbol *best = NULL;
    for (size_t i = 0; i < symbols->list.count; i++) {
        const struct symbol *symbol = &symbols->list.items[i];
        bool covers = address - symbol->range.start < symbol->range.end - symbol->range.start;
        if (covers && (!best || compare_symbols(&symbol, &best) >= 0)) best = symbol;
    }
    return best;
}

const struct symbol *symbols_find(struct symbols *symbols, uint64_t address)
{
    if (++symbols->searches < SEARCHES_BEFORE_INDEX) return search_list(symbols, address);
    if (symbols->searches == SEARCHES_BEFORE_INDEX) build_index(symbols);
    size_t number;
    return range_index_find(&symbols->index, address, &number) ? symbols->sorted.items[number] : NULL;
}

const struct symbol *symbols_owner(const struct symbols *symbols, const struct symbol *part)
{
    size_t length = symbol_name_owner_length(part->name);
    if (!length) return NULL;
    /* Static functions of several source files can share the name. A hidden function is listed after them all. */
    const struct symbol *owner = NULL;
    VEC_EACH (symbol, &symbols->list) {
        if (strncmp(symbol->name, part->name, length) != 0 || symbol->name[length]) continue;
        if (symbol->unit == part->unit) return symbol;
        if (!owner || !symbol->unit || (owner->unit && symbol->unit > owner->unit)) owner = symbol;
    }
    return owner;
}
