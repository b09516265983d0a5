#include "arch/cpu.h"

#include "util/libc.h"
#include "util/macros.h"

/* Where the 32-bit displacement at `offset` points, if it ends its instruction. */
static uint64_t relative_target(struct cpu_code code, size_t offset)
{
    int32_t displacement;
    memcpy(&displacement, code.bytes + offset, sizeof displacement);
    return code.address + offset + sizeof displacement + (uint64_t)(int64_t)displacement;
}

uint64_t cpu_getter_global(struct cpu_code code)
{
    static const uint8_t load_rax[] = {0x48, 0x8b, 0x05}; /* mov rax, [rip + displacement] */
    enum {
        LONGEST_PROLOGUE = 16
    };
    const uint8_t *load = memmem(code.bytes, MIN(code.size, LONGEST_PROLOGUE), load_rax, sizeof load_rax);
    if (!load) return 0;
    size_t offset = (size_t)(load - code.bytes) + sizeof load_rax;
    return offset + sizeof(int32_t) <= code.size ? relative_target(code, offset) : 0;
}

uint64_t cpu_stub_slot(struct cpu_code stub)
{
    struct cpu_instruction first;
    if (!cpu_decode(stub, stub.address, &first)) return 0;
    if (first.operation == CPU_NOTHING && !cpu_decode(stub, stub.address + first.size, &first)) return 0;
    return first.operation == CPU_JUMP && !first.target ? first.reference : 0;
}

enum {
    BLOCK = 64
};

/* `base` is what makes a displacement at `field` relative to `first`. */
static bool refers(const uint8_t *field, uint32_t base, uint32_t first, uint32_t count)
{
    uint32_t value;
    memcpy(&value, field, sizeof value);
    return value + base < count || value - first < count;
}

/* The same for BLOCK fields in a row, four at a time. */
static bool block_refers(const uint8_t *fields, uint32_t base, uint32_t first, uint32_t count)
{
    typedef uint32_t lanes __attribute__((vector_size(16)));
    lanes hits = {0}, bases = (lanes){0, 4, 8, 12} + base;
    for (uint32_t row = 0; row < BLOCK; row += sizeof(lanes)) {
#pragma GCC unroll 4
        for (uint32_t shift = 0; shift < sizeof(uint32_t); shift++) {
            lanes values;
            memcpy(&values, fields + row + shift, sizeof values);
            hits |= (lanes)(values + bases + (row + shift) < count) | (lanes)(values - first < count);
        }
    }
    return hits[0] | hits[1] | hits[2] | hits[3];
}

size_t cpu_find_reference(struct cpu_code code, size_t offset, uint64_t first, uint32_t count)
{
    uint32_t base = (uint32_t)(code.address + CPU_REFERENCE_SIZE - first);
    while (offset + BLOCK + CPU_REFERENCE_SIZE <= code.size &&
           !block_refers(code.bytes + offset, base + (uint32_t)offset, (uint32_t)first, count))
        offset += BLOCK;
    for (; offset + CPU_REFERENCE_SIZE <= code.size; offset++)
        if (refers(code.bytes + offset, base + (uint32_t)offset, (uint32_t)first, count)) return offset;
    return code.size;
}
