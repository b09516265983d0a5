#include "sampler/bpf/code_cache.h"

#include <string.h>

#include "platform/remote_memory.h"
#include "util/alloc.h"

enum {
    MOST_KEYS = 4 * BPF_SENT_CODE_SLOTS,
    MOST_CONSTANTS = 4096
};

/* Reads from the bytes that the program sent, and else from the process. What those bytes lack never changes: type
 * objects, and pages of a file that were not in memory. */
struct sent_memory {
    struct memory memory;
    struct code_cache *code_cache;
    const struct target *target;
    const struct runtime *runtime;
    const struct bpf_code *code;
};

void code_cache_deinit(struct code_cache *code_cache)
{
    map_deinit(&code_cache->keys);
    map_deinit(&code_cache->older_keys);
    map_deinit(&code_cache->constants);
}

static bool read_parts(const struct bpf_code *code, uint64_t address, void *buffer, size_t size)
{
    const uint8_t *bytes = (const uint8_t *)(code + 1);
    for (const struct bpf_code_part *part = code->parts; part < code->parts + BPF_CODE_PARTS; part++) {
        uint64_t offset = address - part->address;
        if (part->is_whole && offset <= part->size && size <= part->size - offset) {
            memcpy(buffer, bytes + offset, size);
            return true;
        }
        bytes += part->size;
    }
    return false;
}

/* A fork that has ended shared these with its parent. */
static bool read_from_process_tree(const struct sent_memory *sent, uint64_t address, void *buffer, size_t size)
{
    if (remote_read(sent->code->event.tid, address, buffer, size) == size) return true;
    if (remote_read(sent->target->pid, address, buffer, size) == size) return true;
    const struct target *parent = process_tree_find(sent->code_cache->tree, sent->target->parent);
    return target_find_runtime(parent, sent->runtime->interpreters) &&
           remote_read(parent->pid, address, buffer, size) == size;
}

static bool read_sent(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    const struct sent_memory *sent = (const struct sent_memory *)memory;
    if (read_parts(sent->code, address, buffer, size)) return true;
    bool readable = read_from_process_tree(sent, address, buffer, size);
    if (size > sizeof(uint64_t)) return readable;

    /* The few words of the type objects are kept, for the code that a process ran just before it ended. */
    struct map *constants = &sent->code_cache->constants;
    uint64_t key = map_hash(&address, sizeof address, sent->runtime->interpreters + size), word = 0;
    if (!readable) {
        word = map_get(constants, key);
        memcpy(buffer, &word, size);
        return word != 0;
    }
    memcpy(&word, buffer, size);
    if (constants->count >= MOST_CONSTANTS) map_clear(constants);
    if (word) map_put(constants, key, word);
    return true;
}

void code_cache_receive(struct code_cache *code_cache, const struct target *target, const struct runtime *runtime,
                        const struct bpf_code *code)
{
    if (code_cache->keys.count >= MOST_KEYS) { /* the older keys serve the samples that are still in the ring */
        memset(code_cache->shared->sent_code, 0, sizeof code_cache->shared->sent_code);
        code_cache->keys = EXCHANGE(code_cache->older_keys, code_cache->keys);
        map_clear(&code_cache->keys);
    }
    struct sent_memory sent = {{read_sent}, code_cache, target, runtime, code};
    struct object_reader reader = {&runtime->layout, &sent.memory};
    uint64_t key = code_sender_send(code_cache->sender, target->stream, reader, code->parts[0].address);
    if (key) map_put(&code_cache->keys, code->fingerprint, key);
}

uint64_t code_cache_key(struct code_cache *code_cache, uint64_t fingerprint)
{
    uint64_t key = map_get(&code_cache->keys, fingerprint);
    if (key) return key;
    code_cache->shared->sent_code[fingerprint % BPF_SENT_CODE_SLOTS] = 0;
    return map_get(&code_cache->older_keys, fingerprint);
}
