#include "binary/elf/plt.h"

#include "binary/elf/elf_symbols.h"
#include "util/alloc.h"

bool plt_table_at(struct elf_file *file, uint64_t address, struct address_range *table)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        if (elf_file_section(file, names[i], table) && range_holds(*table, address)) return true;
    return false;
}

static bool read_stub(struct elf_file *file, uint64_t start, size_t size, struct plt_stub *stub)
{
    stub->range = (struct address_range){start, start + size};
    uint64_t slot = cpu_stub_slot(elf_file_bytes(file, stub->range));
    stub->relocation = slot ? elf_slot_relocation(file, slot) : NULL;
    return stub->relocation != NULL;
}

bool plt_stub_at(struct elf_file *file, uint64_t address, struct plt_stub *stub)
{
    struct address_range table;
    if (!plt_table_at(file, address, &table) || address - table.start < cpu_stub_table.header_size) return false;
    uint64_t offset = address - table.start - cpu_stub_table.header_size;
    for (size_t i = 0; i < ARRAY_LENGTH(cpu_stub_table.stub_sizes); i++) {
        size_t size = cpu_stub_table.stub_sizes[i];
        if (read_stub(file, address - offset % size, size, stub)) return true;
    }
    return false;
}
