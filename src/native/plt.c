#include "native/plt.h"

#include "native/elf_symbols.h"
#include "util/alloc.h"

enum {
    LONG_STUB = 16,
    SHORT_STUB = 8,
};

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
    struct cpu_code code = elf_file_bytes(file, stub->range);
    struct cpu_instruction first;
    if (!cpu_decode(code, start, &first)) return false;
    if (first.operation == CPU_NOTHING && !cpu_decode(code, start + first.size, &first)) return false;
    if (first.operation != CPU_JUMP || first.target || !first.reference) return false;
    stub->relocation = elf_slot_relocation(file, first.reference);
    return stub->relocation != NULL;
}

bool plt_stub_at(struct elf_file *file, uint64_t address, struct plt_stub *stub)
{
    struct address_range table;
    return plt_table_at(file, address, &table) && (read_stub(file, address - address % SHORT_STUB, SHORT_STUB, stub) ||
                                                   read_stub(file, address - address % LONG_STUB, LONG_STUB, stub));
}
