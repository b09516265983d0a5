#include "binary/references.h"

#include <string.h>

#include "util/libc.h"
#include "util/macros.h"

enum {
    CHUNK = 64 * 1024,
    MOST_CANDIDATES = 4096,
};

/* A pass over the loaded segments that keeps nothing in memory. Chunks overlap, so that no match is split. */
struct scan {
    const struct binary *file;
    bool code_only;
    size_t match_size, segment;
    uint64_t offset;
    uint8_t buffer[CHUNK];
};

static bool scan_next(struct scan *scan, struct cpu_code *chunk)
{
    struct address_range range;
    for (bool is_code; binary_segment(scan->file, scan->segment, &range, &is_code); scan->segment++, scan->offset = 0) {
        if (scan->code_only && !is_code) continue;
        uint64_t start = range.start + scan->offset;
        *chunk = binary_copy(scan->file, start, scan->buffer, MIN(CHUNK, range.end - start));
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
    struct cpu_code code = binary_bytes(module->file, part);
    for (; cpu_decode(code, cursor->address, &cursor->instruction); cursor->address += cursor->instruction.size)
        if (cursor->address + cursor->instruction.size > field) return true;
    return false;
}

bool references_in_code(struct module *module, struct address_range target, reference_list *references)
{
    struct scan scan = {.file = module->file, .code_only = true, .match_size = CPU_REFERENCE_SIZE};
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
