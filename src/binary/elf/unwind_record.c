/* The extents of unwind records (FDEs), from the search table in .eh_frame_hdr. */
#include <dwarf.h>
#include <string.h>

#include "binary/elf/elf_file.h"

/* libdw searches these too, but tells only the extent of a row. They are in the one encoding that linkers write. */
struct table_header {
    uint8_t version, pointer_encoding, count_encoding, entry_encoding;
    int32_t records;
    uint32_t count;
};

struct table_entry {
    int32_t start, record; /* both relative to the header */
};

struct record_header {
    uint32_t length, common_part;
    int32_t start; /* relative to this field */
    int32_t size;
};

static bool read_bytes(struct binary *file, uint64_t address, void *buffer, size_t size)
{
    const void *bytes = elf_file_array(file, address, size, 1);
    if (bytes) memcpy(buffer, bytes, size);
    return bytes != NULL;
}

static bool read_table_header(struct binary *file, uint64_t table, struct table_header *header)
{
    return read_bytes(file, table, header, sizeof *header) && header->version == 1 &&
           header->count_encoding == DW_EH_PE_udata4 && header->entry_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
}

/* The last entry of the table at `table` that starts at or before `address`. */
static bool search_table(struct binary *file, uint64_t table, uint64_t address, struct table_entry *found)
{
    struct table_header header;
    if (!read_table_header(file, table, &header)) return false;
    size_t low = 0, high = header.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        struct table_entry entry;
        if (!read_bytes(file, table + sizeof header + middle * sizeof entry, &entry, sizeof entry)) return false;
        if (table + (uint64_t)entry.start <= address) {
            *found = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > 0;
}

bool binary_unwind_record_at(struct binary *file, uint64_t address, struct address_range *range)
{
    const Elf64_Phdr *table = elf_file_segment(file, PT_GNU_EH_FRAME);
    struct table_entry entry = {0};
    if (!table || !search_table(file, table->p_vaddr, address, &entry)) return false;
    uint64_t start = table->p_vaddr + (uint64_t)entry.start, record = table->p_vaddr + (uint64_t)entry.record;
    struct record_header header;
    if (!read_bytes(file, record, &header, sizeof header) || header.size <= 0) return false;
    if (record + offsetof(struct record_header, start) + (uint64_t)header.start != start) return false;
    *range = (struct address_range){start, start + (uint64_t)header.size};
    return range_holds(*range, address);
}

bool binary_unwind_record_start(struct binary *file, size_t index, uint64_t *start)
{
    const Elf64_Phdr *table = elf_file_segment(file, PT_GNU_EH_FRAME);
    struct table_header header;
    struct table_entry entry;
    if (!table || !read_table_header(file, table->p_vaddr, &header) || index >= header.count ||
        !read_bytes(file, table->p_vaddr + sizeof header + index * sizeof entry, &entry, sizeof entry))
        return false;
    *start = table->p_vaddr + (uint64_t)entry.start;
    return true;
}
