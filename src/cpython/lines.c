#include "cpython/lines.h"

#include <stdbool.h>

#include "pyprof/snapshot.h"

/* Pairs of (step in bytes, step in lines); each pair starts a range. */
static int64_t find_in_lnotab(const struct line_table *table, int64_t offset)
{
    int64_t line = table->first_line;
    for (size_t at = 0; at + 1 < table->size; at += 2) {
        offset -= table->bytes[at];
        if (offset < 0) break;
        line += table->format == LINES_LNOTAB ? (int8_t)table->bytes[at + 1] : table->bytes[at + 1];
    }
    return line;
}

/* Pairs of (length in bytes, step in lines); each pair is a range. */
static int64_t find_in_ranges(const struct line_table *table, int64_t offset)
{
    enum {
        NO_LINE = 0x80
    };
    int64_t line = table->first_line;
    for (size_t at = 0; at + 1 < table->size; at += 2) {
        bool has_line = table->bytes[at + 1] != NO_LINE;
        if (has_line) line += (int8_t)table->bytes[at + 1];
        offset -= table->bytes[at];
        if (offset < 0) return has_line ? line : 0;
    }
    return 0;
}

static int64_t signed_varint(const struct line_table *table, size_t at)
{
    enum {
        MORE = 0x40,
        BITS = 6,
        MOST_BITS = 36
    };
    int64_t value = 0;
    for (unsigned shift = 0; at < table->size && shift < MOST_BITS; shift += BITS) {
        value |= (int64_t)(table->bytes[at] & (MORE - 1)) << shift;
        if (!(table->bytes[at++] & MORE)) break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Entries of varying size. Only an entry's first byte has its top bit set, so columns need no decoding. */
static int64_t find_in_locations(const struct line_table *table, int64_t unit)
{
    enum {
        ENTRY_START = 0x80,
        ONE_LINE = 10,
        NO_COLUMNS = 13,
        LONG = 14,
        NO_LINE = 15
    };
    int64_t line = table->first_line;
    for (size_t at = 0; at < table->size; at++) {
        uint8_t head = table->bytes[at];
        if (!(head & ENTRY_START)) continue;
        int kind = head >> 3 & 0xf;
        if (kind == NO_COLUMNS || kind == LONG) line += signed_varint(table, at + 1);
        if (kind > ONE_LINE && kind < NO_COLUMNS) line += kind - ONE_LINE;
        unit -= (head & 7) + 1;
        if (unit < 0) return kind == NO_LINE ? 0 : line;
    }
    return 0;
}

static int64_t find(const struct line_table *table, int64_t instruction)
{
    if (instruction < 0) return instruction == INSTRUCTION_UNKNOWN ? 0 : table->first_line;
    switch (table->format) {
    case LINES_RANGES: return find_in_ranges(table, 2 * instruction);
    case LINES_LOCATIONS: return find_in_locations(table, instruction);
    default: return find_in_lnotab(table, instruction);
    }
}

int32_t line_table_find(const struct line_table *table, int32_t instruction)
{
    int64_t line = find(table, instruction);
    return line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
}
