#include "binary/elf/elf_symbols.h"

#include <limits.h>
#include <string.h>

#include "binary/elf/debug_file.h"
#include "util/macros.h"

enum {
    LONGEST_HASH_CHAIN = 4096
};

/* 0 if the file lacks the tag. */
static uint64_t dynamic_value(struct binary *file, int64_t tag)
{
    const Elf64_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
    if (!segment) return 0;
    size_t count = MIN(segment->p_filesz / sizeof(Elf64_Dyn), ELF_MOST_DYNAMIC_ENTRIES);
    const Elf64_Dyn *entries = elf_file_array(file, segment->p_vaddr, count, sizeof *entries);
    for (size_t i = 0; entries && i < count && entries[i].d_tag != DT_NULL; i++)
        if (entries[i].d_tag == tag) return entries[i].d_un.d_val;
    return 0;
}

static const char *dynamic_string(struct binary *file, uint64_t offset)
{
    uint64_t address = dynamic_value(file, DT_STRTAB) + offset;
    struct cpu_code text = binary_bytes(file, (struct address_range){address, address + PATH_MAX});
    return offset && text.size && memchr(text.bytes, 0, text.size) ? (const char *)text.bytes : NULL;
}

static const Elf64_Sym *dynamic_symbol(struct binary *file, uint64_t index)
{
    return elf_file_array(file, dynamic_value(file, DT_SYMTAB) + index * sizeof(Elf64_Sym), 1, sizeof(Elf64_Sym));
}

const char *binary_soname(struct binary *file)
{
    return dynamic_string(file, dynamic_value(file, DT_SONAME));
}

bool binary_is_program(struct binary *file)
{
    return file->header.e_type == ET_EXEC || elf_file_segment(file, PT_INTERP) ||
           dynamic_value(file, DT_FLAGS_1) & DF_1_PIE;
}

bool binary_is_dynamic_loader(struct binary *file)
{
    struct address_range unused;
    return binary_export(file, "_r_debug", &unused);
}

struct gnu_hash {
    uint32_t bucket_count, first_symbol;
    uint64_t buckets, chains; /* addresses */
};

static bool read_gnu_hash(struct binary *file, struct gnu_hash *hash)
{
    uint64_t address = dynamic_value(file, DT_GNU_HASH);
    const uint32_t *header = address ? elf_file_array(file, address, 4, sizeof *header) : NULL;
    if (!header || !header[0]) return false;
    uint64_t buckets = address + 4 * sizeof *header + header[2] * sizeof(uint64_t); /* after the Bloom filter */
    *hash = (struct gnu_hash){header[0], header[1], buckets, buckets + header[0] * sizeof *header};
    return true;
}

/* The index after the last symbol in the chain that starts with `index`. */
static uint64_t chain_end(struct binary *file, const struct gnu_hash *hash, uint64_t index)
{
    for (int length = 0; index && index >= hash->first_symbol && length < LONGEST_HASH_CHAIN; length++) {
        const uint32_t *link =
            elf_file_array(file, hash->chains + (index - hash->first_symbol) * sizeof *link, 1, sizeof *link);
        if (!link) break;
        index++;
        if (*link & 1) break;
    }
    return index;
}

/* Only the hash tables tell how long the dynamic table is. */
static uint64_t dynamic_symbol_count(struct binary *file)
{
    struct gnu_hash hash;
    if (!read_gnu_hash(file, &hash)) {
        uint64_t address = dynamic_value(file, DT_HASH);
        const uint32_t *header = address ? elf_file_array(file, address, 2, sizeof *header) : NULL;
        return header ? header[1] : 0;
    }
    const uint32_t *buckets = elf_file_array(file, hash.buckets, hash.bucket_count, sizeof *buckets);
    uint32_t last_chain = 0;
    for (size_t i = 0; buckets && i < hash.bucket_count; i++) last_chain = MAX(last_chain, buckets[i]);
    return chain_end(file, &hash, last_chain);
}

struct symbol_table {
    const Elf64_Sym *items;
    size_t count;
    const char *names;
    size_t names_size;
};

static const char *name_in(const struct symbol_table *table, const Elf64_Sym *symbol)
{
    return symbol->st_name < table->names_size ? table->names + symbol->st_name : "";
}

static struct symbol_table make_table(const void *items, size_t count, const char *names, size_t names_size)
{
    const char *last = items && names ? memrchr(names, 0, names_size) : NULL;
    return last ? (struct symbol_table){items, count, names, (size_t)(last - names)} : (struct symbol_table){0};
}

static struct symbol_table dynamic_table(struct binary *file)
{
    uint64_t count = dynamic_symbol_count(file), names_size = dynamic_value(file, DT_STRSZ);
    return make_table(elf_file_array(file, dynamic_value(file, DT_SYMTAB), count, sizeof(Elf64_Sym)), count,
                      elf_file_array(file, dynamic_value(file, DT_STRTAB), names_size, 1), names_size);
}

bool binary_links_to(struct binary *file, const char *name)
{
    struct symbol_table table = dynamic_table(file);
    VEC_EACH (symbol, &table)
        if (strcmp(name_in(&table, symbol), name) == 0) return true;
    return false;
}

static struct symbol_table symtab_section(struct binary *file)
{
    Elf *elf = file ? elf_file_libelf(file) : NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (!header || header->sh_type != SHT_SYMTAB) continue;
        Elf_Data *items = elf_getdata(section, NULL), *names = elf_getdata(elf_getscn(elf, header->sh_link), NULL);
        if (items && names)
            return make_table(items->d_buf, items->d_size / sizeof(Elf64_Sym), names->d_buf, names->d_size);
    }
    return (struct symbol_table){0};
}

static struct symbol_table full_table(struct binary *file)
{
    struct symbol_table table = symtab_section(file);
    return table.count ? table : symtab_section(debug_file_of(file));
}

static bool defines(const Elf64_Sym *symbol, const char *symbol_name, const char *name, struct address_range *range)
{
    if (symbol->st_shndx == SHN_UNDEF || !symbol_name || strcmp(symbol_name, name) != 0) return false;
    *range = (struct address_range){symbol->st_value, symbol->st_value + symbol->st_size};
    return true;
}

static bool search_table(struct symbol_table table, const char *name, struct address_range *range)
{
    VEC_EACH (symbol, &table)
        if (defines(symbol, name_in(&table, symbol), name, range)) return true;
    return false;
}

bool binary_export(struct binary *file, const char *name, struct address_range *range)
{
    struct gnu_hash hash;
    if (!read_gnu_hash(file, &hash)) return search_table(dynamic_table(file), name, range);
    uint64_t bucket = elf_gnu_hash(name) % hash.bucket_count;
    const uint32_t *first = elf_file_array(file, hash.buckets + bucket * sizeof *first, 1, sizeof *first);
    if (!first) return false;
    for (uint64_t index = *first, end = chain_end(file, &hash, index); index < end; index++) {
        const Elf64_Sym *symbol = dynamic_symbol(file, index);
        if (symbol && defines(symbol, dynamic_string(file, symbol->st_name), name, range)) return true;
    }
    return false;
}

bool binary_symbol(struct binary *file, const char *name, struct address_range *range)
{
    if (binary_export(file, name, range)) return true;
    return search_table(full_table(file), name, range);
}

static bool is_code(const struct binary *file, const Elf64_Sym *entry)
{
    unsigned type = ELF64_ST_TYPE(entry->st_info);
    if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) return false;
    const Elf64_Phdr *segment = elf_file_segment_at(file, entry->st_value);
    return entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS && segment && segment->p_flags & PF_X;
}

/* Leading underscores count most (read, __read), then the binding (strchr, index), then the length (open, open64). */
static uint32_t alias_rank(const Elf64_Sym *entry, const char *name)
{
    uint32_t is_label = ELF64_ST_TYPE(entry->st_info) == STT_NOTYPE, binding = ELF64_ST_BIND(entry->st_info);
    uint32_t weakness = binding == STB_LOCAL ? 2 : binding == STB_WEAK;
    size_t underscores = strspn(name, "_"), length = strcspn(name, "@");
    return is_label << 24 | MIN(underscores, 3) << 20 | weakness << 16 | MIN(length, UINT16_MAX);
}

/* A symbol without a size has that of the unwind record that starts with it. */
static struct address_range extent(struct binary *file, const Elf64_Sym *entry)
{
    struct address_range record;
    if (!entry->st_size && binary_unwind_record_at(file, entry->st_value, &record) && record.start == entry->st_value)
        return record;
    return (struct address_range){entry->st_value, entry->st_value + entry->st_size};
}

static void add_table(symbol_list *symbols, struct binary *file, const struct symbol_table *table)
{
    uint32_t unit = 1;
    VEC_EACH (entry, table) {
        unit += ELF64_ST_TYPE(entry->st_info) == STT_FILE;
        const char *name = name_in(table, entry);
        bool is_marker = *name == '$' && !entry->st_size; /* Arm's $x and $d tell code from data */
        if (!*name || is_marker || !is_code(file, entry)) continue;
        struct symbol symbol = {extent(file, entry), name, ELF64_ST_BIND(entry->st_info) == STB_LOCAL ? unit : 0,
                                alias_rank(entry, name)};
        if (symbol.range.start < symbol.range.end) VEC_PUSH(symbols, symbol);
    }
}

void binary_list_functions(struct binary *file, symbol_list *symbols)
{
    struct symbol_table dynamic = dynamic_table(file), full = full_table(file);
    VEC_RESERVE(symbols, dynamic.count + full.count);
    add_table(symbols, file, &dynamic);
    add_table(symbols, file, &full);
}

static const Elf64_Rela *search_relocations(struct binary *file, int64_t table_tag, int64_t size_tag, uint64_t slot)
{
    uint64_t count = dynamic_value(file, size_tag) / sizeof(Elf64_Rela);
    const Elf64_Rela *relocations = elf_file_array(file, dynamic_value(file, table_tag), count, sizeof *relocations);
    for (size_t i = 0; relocations && i < count; i++)
        if (relocations[i].r_offset == slot) return &relocations[i];
    return NULL;
}

bool elf_name_stub(struct binary *file, uint64_t slot, struct binary_stub *stub)
{
    const Elf64_Rela *relocation = search_relocations(file, DT_JMPREL, DT_PLTRELSZ, slot);
    if (!relocation) relocation = search_relocations(file, DT_RELA, DT_RELASZ, slot);
    if (!relocation) return false;
    const Elf64_Sym *symbol = dynamic_symbol(file, ELF64_R_SYM(relocation->r_info));
    stub->name = symbol ? dynamic_string(file, symbol->st_name) : NULL;
    stub->resolver = (uint64_t)relocation->r_addend;
    return true;
}
