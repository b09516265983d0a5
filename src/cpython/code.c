#include "cpython/code.h"

#include <string.h>

#include "util/map.h"

uint64_t code_copy(struct object_reader reader, uint64_t address, byte_buffer *copy)
{
    const struct layout *layout = reader.layout;
    struct memory *memory = reader.memory;
    if (!object_type_is(reader, address, "code")) return 0;
    struct code_header header = {
        .first_line = MEMORY_FIELD(int32_t, memory, address, layout->code_first_line),
        .line_format = (uint32_t)layout->line_format,
    };
    VEC_RESERVE(copy, sizeof header);
    copy->count = sizeof header;

    if (!object_append_name(reader, memory_word(memory, address, layout->code_name), CODE_LONGEST_NAME, copy)) return 0;
    header.name_size = (uint32_t)(copy->count - sizeof header);
    if (!object_append_name(reader, memory_word(memory, address, layout->code_file), CODE_LONGEST_NAME, copy)) return 0;
    header.file_size = (uint32_t)(copy->count - sizeof header - header.name_size);
    size_t lines_start = copy->count;
    if (!object_append_bytes(reader, memory_word(memory, address, layout->code_lines), CODE_LONGEST_LINE_TABLE, copy))
        return 0;
    header.lines_size = (uint32_t)(copy->count - lines_start);

    memcpy(copy->items, &header, sizeof header);
    return map_hash(copy->items, copy->count, 0) | 1;
}

uint64_t code_identity(struct object_reader reader, uint64_t address)
{
    const struct layout *layout = reader.layout;
    uint32_t version = layout->code_version ? MEMORY_FIELD(uint32_t, reader.memory, address, layout->code_version) : 0;
    if (!version) return 0;
    /* Each interpreter has its own counter, and an import rewrites the file name of code compiled elsewhere. */
    uint64_t parts[] = {address, memory_word(reader.memory, address, layout->code_name),
                        memory_word(reader.memory, address, layout->code_file)};
    return map_hash(parts, sizeof parts, version) | 1;
}
