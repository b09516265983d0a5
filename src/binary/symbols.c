#include "binary/symbols.h"

#include <string.h>

#include "binary/elf/elf_symbols.h"
#include "binary/elf/unwind_record.h"
#include "binary/range_index.h"
#include "binary/symbol_name.h"
#include "util/alloc.h"
#include "util/macros.h"

/* Sorting costs as much as this many searches of the whole list, and a dump makes fewer. */
enum {
    SEARCHES_BEFORE_INDEX = 256
};

struct symbols {
    VEC(struct symbol) list;
    size_t searches;
    VEC(const struct symbol *) sorted; /* of two that cover an address, the better comes later */
    struct range_index index;
};

static bool is_code(const struct elf_file *file, const Elf64_Sym *entry)
{
    unsigned type = ELF64_ST_TYPE(entry->st_info);
    if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) return false;
    const Elf64_Phdr *segment = elf_file_segment_at(file, entry->st_value);
    return entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS && segment && segment->p_flags & PF_X;
}

/* Leading underscores count most (read, __read), then the binding (strchr, index), then the length (open, open64). */
static uint32_t obscurity(const Elf64_Sym *entry, const char *name)
{
    uint32_t is_label = ELF64_ST_TYPE(entry->st_info) == STT_NOTYPE, binding = ELF64_ST_BIND(entry->st_info);
    uint32_t weakness = binding == STB_LOCAL ? 2 : binding == STB_WEAK;
    size_t underscores = strspn(name, "_"), length = strcspn(name, "@");
    return is_label << 24 | MIN(underscores, 3) << 20 | weakness << 16 | MIN(length, UINT16_MAX);
}

/* A symbol without a size has that of the unwind record that starts with it. */
static struct address_range extent(struct elf_file *file, const Elf64_Sym *entry)
{
    struct address_range record;
    if (!entry->st_size && unwind_record_at(file, entry->st_value, &record) && record.start == entry->st_value)
        return record;
    return (struct address_range){entry->st_value, entry->st_value + entry->st_size};
}

static void add_table(struct symbols *symbols, struct elf_file *file, const struct symbol_table *table)
{
    uint32_t unit = 1;
    VEC_EACH (entry, table) {
        unit += ELF64_ST_TYPE(entry->st_info) == STT_FILE;
        const char *name = elf_symbol_name(table, entry);
        bool is_marker = *name == '$' && !entry->st_size; /* Arm's $x and $d tell code from data */
        if (!*name || is_marker || !is_code(file, entry)) continue;
        struct symbol symbol = {extent(file, entry), name, ELF64_ST_BIND(entry->st_info) == STB_LOCAL ? unit : 0,
                                obscurity(entry, name)};
        if (symbol.range.start < symbol.range.end) VEC_PUSH(&symbols->list, symbol);
    }
}

static int compare_symbols(const void *first, const void *second)
{
    const struct symbol *a = *(const struct symbol *const *)first, *b = *(const struct symbol *const *)second;
    if (a->range.start != b->range.start) return a->range.start < b->range.start ? -1 : 1;
    if (a->obscurity != b->obscurity) return a->obscurity > b->obscurity ? -1 : 1;
    return strcmp(b->name, a->name);
}

struct symbols *symbols_create(struct elf_file *file)
{
    struct symbols *symbols = alloc_zeroed(1, sizeof *symbols);
    if (!file) return symbols;
    struct symbol_table tables[ELF_SYMBOL_TABLES];
    elf_symbol_tables(file, tables);
    VEC_RESERVE(&symbols->list, tables[0].count + tables[1].count);
    for (size_t i = 0; i < ELF_SYMBOL_TABLES; i++) add_table(symbols, file, &tables[i]);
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
    /* Static functions of several source files can share the name. A hidden one is listed after them all. */
    const struct symbol *owner = NULL;
    VEC_EACH (symbol, &symbols->list) {
        if (strncmp(symbol->name, part->name, length) != 0 || symbol->name[length]) continue;
        if (symbol->unit == part->unit) return symbol;
        if (!owner || !symbol->unit || (owner->unit && symbol->unit > owner->unit)) owner = symbol;
    }
    return owner;
}
