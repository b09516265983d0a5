#include "sampler/code_sender.h"

#include "cpython/code.h"

enum {
    MOST_REMEMBERED_CODE = 1 << 16
};

void code_sender_deinit(struct code_sender *sender)
{
    VEC_FREE(&sender->copy);
    map_deinit(&sender->keys_by_address);
    map_deinit(&sender->sent);
}

uint64_t code_sender_send(struct code_sender *sender, struct stream *stream, struct object_reader reader,
                          uint64_t address)
{
    uint64_t key = code_copy(reader, address, &sender->copy);
    if (!key || map_get(&sender->sent, key)) return key;
    if (!stream_has_room(stream)) return 0;
    STREAM_WRITE(stream, RECORD_CODE, STREAM_PART(key), {sender->copy.items, sender->copy.count});
    map_put(&sender->sent, key, true);
    return key;
}

static uint64_t key_of(struct code_sender *sender, struct target *target, struct object_reader reader, uint64_t address)
{
    uint64_t found = map_get(&sender->keys_by_address, address);
    if (found) return found;
    uint64_t identity = code_identity(reader, address);
    if (identity) found = map_get(&target->code_keys, identity);
    if (!found) found = code_sender_send(sender, target->stream, reader, address);
    if (!found) return 0;

    map_put(&sender->keys_by_address, address, found);
    if (target->code_keys.count >= MOST_REMEMBERED_CODE) map_clear(&target->code_keys);
    if (identity) map_put(&target->code_keys, identity, found);
    return found;
}

void code_sender_translate(struct code_sender *sender, struct target *target, struct object_reader reader,
                           entry_list *entries)
{
    map_clear(&sender->keys_by_address);
    VEC_EACH (entry, entries)
        if (entry->kind != ENTRY_MARKER) entry->value = key_of(sender, target, reader, entry->value);
}
