#include "cpython/sequence.h"

#include "util/macros.h"

enum {
    MOST_SLOTS = 1 << 22
};

struct sequence sequence_of_tuple(struct object_reader reader, uint64_t tuple)
{
    return (struct sequence){.reader = reader,
                             .items = tuple + (uint64_t)reader.layout->tuple_items,
                             .count = memory_word(reader.memory, tuple, reader.layout->object_size)};
}

struct sequence sequence_of_list(struct object_reader reader, uint64_t list)
{
    return (struct sequence){.reader = reader,
                             .items = memory_word(reader.memory, list, reader.layout->list_items),
                             .count = memory_word(reader.memory, list, reader.layout->object_size)};
}

struct sequence sequence_of_set(struct object_reader reader, uint64_t set)
{
    return (struct sequence){.reader = reader,
                             .items = memory_word(reader.memory, set, reader.layout->set_table),
                             .count = memory_word(reader.memory, set, reader.layout->set_mask) + 1,
                             .is_set = true};
}

/* A member that was removed leaves a dummy: with a hash of -1, or in Python 2 a string of its own. */
static bool is_member(struct object_reader reader, uint64_t key, uint64_t hash)
{
    return key && hash != UINT64_MAX &&
           (reader.layout->string_state || !object_name_equals(reader, key, "<dummy key>"));
}

bool sequence_next(struct sequence *sequence, uint64_t *member)
{
    struct object_reader reader = sequence->reader;
    while (sequence->index < MIN(sequence->count, MOST_SLOTS)) {
        uint64_t slot[2], size = sequence->is_set ? sizeof slot : POINTER_SIZE;
        if (!memory_read(reader.memory, sequence->items + sequence->index++ * size, slot, size)) return false;
        bool key_second = sequence->is_set && reader.layout->set_entry_key;
        *member = slot[key_second];
        if (!sequence->is_set || is_member(reader, *member, slot[!key_second])) return true;
    }
    return false;
}
