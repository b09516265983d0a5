#include "agent/heap/loaded_file.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/heap/pages.h"

uint64_t loaded_dynamic_value(const struct loaded_file *file, int64_t tag)
{
    const Elf64_Phdr *segment = loaded_segment(file, PT_DYNAMIC);
    if (!segment) return 0;
    for (const Elf64_Dyn *entry = (const Elf64_Dyn *)(file->bias + segment->p_vaddr); entry->d_tag; entry++)
        if (entry->d_tag == tag) return entry->d_un.d_val;
    return 0;
}

/* The loader adds the file's bias only where the dynamic segment is writable. */
void *loaded_dynamic_table(const struct loaded_file *file, int64_t tag)
{
    uint64_t address = loaded_dynamic_value(file, tag);
    return (void *)(!address || loaded_segment_at(file, address) ? address : address + file->bias);
}

static uint32_t gnu_hash(const char *name)
{
    uint32_t hash = 5381;
    while (*name) hash = hash * 33 + (uint8_t)*name++;
    return hash;
}

uint64_t loaded_export(const struct loaded_file *file, const char *name)
{
    const uint32_t *table = loaded_dynamic_table(file, DT_GNU_HASH);
    const Elf64_Sym *symbols = loaded_dynamic_table(file, DT_SYMTAB);
    const char *names = loaded_dynamic_table(file, DT_STRTAB);
    if (!table || !table[0]) return 0;
    uint32_t bucket_count = table[0], first = table[1];
    const uint32_t *buckets = table + 4 + (size_t)2 * table[2], *chains = buckets + bucket_count;
    for (uint32_t i = buckets[gnu_hash(name) % bucket_count]; i && i >= first; i++) {
        if (symbols[i].st_shndx && strcmp(names + symbols[i].st_name, name) == 0)
            return file->bias + symbols[i].st_value;
        if (chains[i - first] & 1) break;
    }
    return 0;
}

bool loaded_holds(const struct loaded_file *file, uint64_t address, size_t size, uint32_t flags)
{
    const Elf64_Phdr *segment = loaded_segment_at(file, address);
    return segment && (segment->p_flags & flags) == flags && loaded_segment_at(file, address + size - 1) == segment;
}

bool loaded_has_string(const struct loaded_file *file, uint64_t address, const char *text)
{
    size_t size = strlen(text) + 1;
    return loaded_holds(file, address, size, PF_R) && memcmp((const char *)address, text, size) == 0;
}

static int protection_of(const struct loaded_file *file, uint64_t address)
{
    const Elf64_Phdr *sealed = loaded_segment(file, PT_GNU_RELRO), *segment = loaded_segment_at(file, address);
    uint64_t start = sealed ? file->bias + sealed->p_vaddr : 0, end = sealed ? start + sealed->p_memsz : 0;
    if (address >= (start & -pages_size()) && address < (end & -pages_size())) return PROT_READ;
    return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) | (segment->p_flags & PF_X ? PROT_EXEC : 0);
}

bool loaded_replace(const struct loaded_file *file, uint64_t address, uint64_t old, uint64_t new)
{
    int protection = protection_of(file, address);
    void *page = (void *)(address & -pages_size());
    if (!(protection & PROT_WRITE) && mprotect(page, pages_size(), protection | PROT_WRITE) != 0) return false;
    __atomic_compare_exchange_n((uint64_t *)address, &old, new, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    if (!(protection & PROT_WRITE)) mprotect(page, pages_size(), protection);
    return true;
}

struct visitor {
    void (*visit)(const struct loaded_file *file, void *context);
    void *context;
};

static int visit_file(struct dl_phdr_info *info, __attribute__((unused)) size_t size, void *argument)
{
    const struct visitor *visitor = argument;
    visitor->visit(&(struct loaded_file){info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum}, visitor->context);
    return 0;
}

void loaded_each(void (*visit)(const struct loaded_file *file, void *context), void *context)
{
    dl_iterate_phdr(visit_file, &(struct visitor){visit, context});
}
