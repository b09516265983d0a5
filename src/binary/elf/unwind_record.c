/* The extents of unwind records (FDEs), from the search table in .eh_frame_hdr. */
#include <dwarf.h>
#include <string.h>

#include "binary/elf/elf_file.h"

/* libdw gives only the extent of a row, not of the record. These structs are the one encoding that linkers write. */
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

/* The address of the table, or 0 if the file has none that can be read. */
static uint64_t find_table(struct binary *file, struct table_header *header)
{
    const Elf64_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
    bool is_usable = segment && read_bytes(file, segment->p_vaddr, header, sizeof *header) && header->version == 1 &&
                     header->count_encoding == DW_EH_PE_udata4 &&
                     header->entry_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
    return is_usable ? segment->p_vaddr : 0;
}

static bool read_entry(struct binary *file, uint64_t table, size_t index, struct table_entry *entry)
{
    return read_bytes(file, table + sizeof(struct table_header) + index * sizeof *entry, entry, sizeof *entry);
}

bool binary_unwind_record_at(struct binary *file, uint64_t address, struct address_range *range)
{
    struct table_header table_header;
    struct table_entry entry;
    uint64_t table = find_table(file, &table_header);
    if (!table) return false;
    size_t low = 0;
    for (size_t high = table_header.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (!read_entry(file, table, middle, &entry)) return false;
        if (table + (uint64_t)entry.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low || !read_entry(file, table, low - 1, &entry)) return false;
    uint64_t start = table + (uint64_t)entry.start, record = table + (uint64_t)entry.record;
    struct record_header header;
    if (!read_bytes(file, record, &header, sizeof header) || header.size <= 0) return false;
    if (record + offsetof(struct record_header, start) + (uint64_t)header.start != start) return false;
    *range = (struct address_range){start, start + (uint64_t)header.size};
    return range_holds(*range, address);
}

bool binary_unwind_record_start(struct binary *file, size_t index, uint64_t *start)
{
    struct table_header header;
    struct table_entry entry;
    uint64_t table = find_table(file, &header);
    if (!table || index >= header.count || !read_entry(file, table, index, &entry)) return false;
    *start = table + (uint64_t)entry.start;
    return true;
}
