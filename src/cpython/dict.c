#include "cpython/dict.h"

#include "util/macros.h"

enum {
    MOST_ENTRIES = 1 << 18,
    KEYS_SIZE = 8,
    KEYS_LOG2_INDEX_BYTES = 9,
    KEYS_KIND = 10,
    KIND_GENERAL = 0,
    TYPE_HAS_INLINE_VALUES = 1 << 2,
    TYPE_HAS_MANAGED_DICT = 1 << 4
};

static uint64_t index_bytes(struct object_reader reader, uint64_t keys)
{
    if (reader.layout->dict_style == DICT_SPARSE) return 0;
    if (reader.layout->dict_style == DICT_KINDED)
        return UINT64_C(1) << (MEMORY_FIELD(uint8_t, reader.memory, keys, KEYS_LOG2_INDEX_BYTES) % 64);
    uint64_t slots = memory_word(reader.memory, keys, KEYS_SIZE);
    return slots * (slots <= UINT8_MAX ? 1 : slots <= UINT16_MAX ? 2 : 4);
}

static struct dict_iterator iterate_keys(struct object_reader reader, uint64_t keys, uint64_t values)
{
    const struct layout *layout = reader.layout;
    return (struct dict_iterator){
        .reader = reader,
        .entries = keys + (uint64_t)layout->keys_indices + index_bytes(reader, keys),
        .values = values ? values + (uint64_t)layout->values_items : 0,
        .count = memory_word(reader.memory, keys, layout->keys_count),
        .hashed =
            layout->dict_style != DICT_KINDED || MEMORY_FIELD(uint8_t, reader.memory, keys, KEYS_KIND) == KIND_GENERAL,
    };
}

struct dict_iterator dict_iterate(struct object_reader reader, uint64_t dict)
{
    const struct layout *layout = reader.layout;
    uint64_t keys = memory_word(reader.memory, dict, layout->dict_keys);
    if (layout->dict_style != DICT_TABLE)
        return iterate_keys(reader, keys, memory_word(reader.memory, dict, layout->dict_values));
    uint64_t count = memory_word(reader.memory, dict, layout->dict_mask) + 1;
    return (struct dict_iterator){.reader = reader, .entries = keys, .count = count, .hashed = true};
}

bool dict_next(struct dict_iterator *iterator, struct dict_item *item)
{
    struct memory *memory = iterator->reader.memory;
    while (iterator->index < MIN(iterator->count, MOST_ENTRIES)) {
        uint64_t index = iterator->index++, words[3] = {0}; /* hash, key, value */
        size_t size = iterator->hashed ? sizeof words : sizeof words - POINTER_SIZE;
        if (!memory_read(memory, iterator->entries + index * size, words + !iterator->hashed, size)) return false;
        *item = (struct dict_item){.hash = words[0], .key = words[1], .value = words[2]};
        if (iterator->values) item->value = memory_word(memory, iterator->values, (int64_t)index * POINTER_SIZE);
        if (item->key && item->value) return true;
    }
    return false;
}

static uint64_t find(struct dict_iterator iterator, const char *key)
{
    for (struct dict_item item; dict_next(&iterator, &item);)
        if (object_name_equals(iterator.reader, item.key, key)) return item.value;
    return 0;
}

uint64_t dict_get(struct object_reader reader, uint64_t dict, const char *key)
{
    return find(dict_iterate(reader, dict), key);
}

uint64_t dict_get_attribute(struct object_reader reader, uint64_t object, const char *name)
{
    const struct layout *layout = reader.layout;
    struct memory *memory = reader.memory;
    uint64_t type = memory_word(memory, object, layout->object_type);
    uint64_t flags = memory_word(memory, type, layout->type_flags);
    if (layout->values_style == VALUES_NONE || !(flags & TYPE_HAS_MANAGED_DICT)) {
        int64_t offset = (int64_t)memory_word(memory, type, layout->type_dict_offset);
        return offset > 0 ? dict_get(reader, memory_word(memory, object, offset), name) : 0;
    }

    uint64_t dict = memory_word(memory, object, layout->managed_dict), values = 0;
    if (layout->values_style == VALUES_POINTER)
        values = memory_word(memory, object, layout->managed_dict - POINTER_SIZE);
    if (layout->values_style == VALUES_TAGGED && dict & 1) values = dict + 1;
    if (layout->values_style == VALUES_INLINE && !dict && flags & TYPE_HAS_INLINE_VALUES)
        values = object + memory_word(memory, type, layout->type_basic_size);
    if (!values) return dict_get(reader, dict, name);
    return find(iterate_keys(reader, memory_word(memory, type, layout->type_shared_keys), values), name);
}
