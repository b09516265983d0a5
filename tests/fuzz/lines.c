/* CPython's line tables, in each format. An input is the format, the first line, the instruction and the table. */
#include "cpython/lines.h"

#include "fuzz.h"

bool fuzz_seed(unsigned number, byte_buffer *seed)
{
    static const uint8_t table[] = {0x80, 0, 0xf0, 3, 1, 1, 1, 0xd8, 4, 8, 0xe8, 0x42, 2, 0xff, 0x80, 6, 1};
    if (number > LINES_LOCATIONS) return false;
    bytes_put_u32(seed, number);
    bytes_put_u32(seed, 10);
    bytes_put_u32(seed, 8);
    bytes_put(seed, table, sizeof table);
    return true;
}

void fuzz_run(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size);
    struct line_table table = {.format = cursor_u32(&input) % (LINES_LOCATIONS + 1)};
    table.first_line = (int32_t)cursor_u32(&input);
    int32_t instruction = (int32_t)cursor_u32(&input);
    table.bytes = input.at;
    table.size = cursor_left(&input);
    FUZZ_CHECK(line_table_find(&table, instruction) >= 0);
}
