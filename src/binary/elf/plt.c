/* The procedure linkage table: the stubs through which code calls into other files. */
#include "arch/linux/elf_abi.h"
#include "binary/elf/elf_symbols.h"
#include "util/alloc.h"

bool binary_stub_table_at(struct binary *file, uint64_t address, struct address_range *table)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        if (binary_section(file, names[i], table) && range_holds(*table, address)) return true;
    return false;
}

bool binary_stub_at(struct binary *file, uint64_t address, struct binary_stub *stub)
{
    struct address_range table;
    if (!binary_stub_table_at(file, address, &table) || address - table.start < cpu_stub_table.header_size)
        return false;
    uint64_t offset = address - table.start - cpu_stub_table.header_size;
    for (size_t i = 0; i < ARRAY_LENGTH(cpu_stub_table.stub_sizes); i++) {
        size_t size = cpu_stub_table.stub_sizes[i];
        stub->range = (struct address_range){address - offset % size, address - offset % size + size};
        uint64_t slot = cpu_stub_slot(binary_bytes(file, stub->range));
        if (slot && elf_name_stub(file, slot, stub)) return true;
    }
    return false;
}
