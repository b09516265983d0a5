#include "binary/references.h"

#include <string.h>

#include "binary/elf/elf_private.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    CHUNK = 64 * 1024,
    MOST_CANDIDATES = 4096,
    MOST_STRINGS = 16,
};

/* A pass over the loaded segments that keeps nothing in memory. Chunks overlap, so that no match is split or repeated.
 */
struct scan {
    const struct elf_file *file;
    uint32_t flags; /* that a segment must have */
    size_t match_size, segment;
    uint64_t offset;
    uint8_t buffer[CHUNK];
};

static bool scan_next(struct scan *scan, struct cpu_code *chunk)
{
    for (; scan->segment < scan->file->segments.count; scan->segment++, scan->offset = 0) {
        const Elf64_Phdr *segment = &scan->file->segments.items[scan->segment];
        if (segment->p_type != PT_LOAD || (segment->p_flags & scan->flags) != scan->flags) continue;
        *chunk = elf_file_copy(scan->file, segment->p_vaddr + scan->offset, scan->buffer,
                               MIN(CHUNK, segment->p_filesz - scan->offset));
        if (chunk->size < scan->match_size) continue;
        scan->offset += chunk->size - (scan->match_size - 1);
        return true;
    }
    return false;
}

size_t references_find_bytes(struct module *module, const void *bytes, size_t size, uint64_t *addresses,
                             size_t capacity)
{
    struct scan scan = {.file = module->file, .match_size = size};
    size_t count = 0;
    for (struct cpu_code chunk; size && count < capacity && scan_next(&scan, &chunk);) {
        const uint8_t *at = chunk.bytes, *end = at + chunk.size;
        for (; count < capacity && (at = memmem(at, (size_t)(end - at), bytes, size)); at++)
            addresses[count++] = chunk.address + (uint64_t)(at - chunk.bytes);
    }
    return count;
}

/* Decodes up to the instruction that holds `field`: from the previous one in the same function, else from its start. */
static bool decode_up_to(struct module *module, uint64_t field, struct reference *cursor)
{
    struct address_range part;
    if (!module_part(module, field, &part)) return false;
    if (cursor->address < part.start || cursor->address > field) cursor->address = part.start;
    struct cpu_code code = elf_file_bytes(module->file, part);
    for (; cpu_decode(code, cursor->address, &cursor->instruction); cursor->address += cursor->instruction.size)
        if (cursor->address + cursor->instruction.size > field) return true;
    return false;
}

bool references_in_code(struct module *module, struct address_range target, reference_list *references)
{
    struct scan scan = {.file = module->file, .flags = PF_X, .match_size = CPU_REFERENCE_SIZE};
    uint32_t count = (uint32_t)MIN(target.end - target.start, UINT32_MAX);
    struct reference cursor = {0};
    size_t candidates = 0;
    for (struct cpu_code chunk; scan_next(&scan, &chunk);) {
        for (size_t at = 0; (at = cpu_find_reference(chunk, at, target.start, count)) < chunk.size; at++) {
            if (++candidates > MOST_CANDIDATES) return false;
            if (decode_up_to(module, chunk.address + at, &cursor) && range_holds(target, cursor.instruction.reference))
                VEC_PUSH(references, cursor);
        }
    }
    return true;
}

size_t module_functions_using(struct module *module, const char *text, uint64_t *starts, size_t capacity)
{
    if (!module->file) return 0;
    uint64_t strings[MOST_STRINGS];
    size_t string_count = references_find_bytes(module, text, strlen(text), strings, ARRAY_LENGTH(strings));
    reference_list references = {0};
    for (size_t i = 0; i < string_count; i++)
        references_in_code(module, (struct address_range){strings[i], strings[i] + 1}, &references);

    size_t count = 0;
    VEC_EACH (reference, &references) {
        uint64_t start = module_function_start(module, reference->address);
        size_t place = 0;
        while (place < count && starts[place] != start) place++;
        if (place == count && count < capacity) starts[count++] = start;
    }
    VEC_FREE(&references);
    return count;
}
