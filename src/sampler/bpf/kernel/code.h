/*
 * Code objects. One may be freed before the engine sees the sample, so the program sends a copy at first sight. It
 * knows a code object again by a fingerprint: its number where the interpreter gives one, and else all of its name,
 * file name and line table. A code object that takes the place of a freed one can differ from it in any one of those
 * bytes.
 */
#pragma once

#include "sampler/bpf/kernel/state.h"

enum {
    CODE_STRUCT_SIZE = 256,
    LONGEST_PART = BPF_MOST_STACK_BYTES,
    LONGEST_NAME_BYTES = 17 << 10,           /* more than the engine keeps of the widest name */
    MOST_HASHED_BYTES = LONGEST_PART - PAGE, /* in one sample; what is hashed can thus be sent */
};

/* Set in a fingerprint that leaves out the line table, which may therefore be another code object's. */
#define FINGERPRINT_LACKS_LINES ((uint64_t)1 << 63)

static __always_inline uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

/* From the start of a bytes object to the end of its data. */
static __always_inline uint64_t bytes_extent(const struct job *job, uint64_t object)
{
    const struct layout *layout = &job->runtime->layout;
    return (uint64_t)layout->bytes_data + memory_word(memory_of(job), object, layout->object_size);
}

static __always_inline uint64_t name_extent(const struct job *job, uint64_t object)
{
    const struct layout *layout = &job->runtime->layout;
    enum {
        KIND = 7,
        ASCII = 16
    };
    if (!layout->string_state) return bytes_extent(job, object);
    uint32_t state =
        MEMORY_FIELD(uint32_t, memory_of(job), object, layout->string_state) >> (layout->string_kind_bit & 31);
    uint64_t header = (uint64_t)(state & ASCII ? layout->string_ascii_data : layout->string_compact_data);
    return header + memory_word(memory_of(job), object, layout->string_length) * (state & KIND);
}

static long hash_turn(uint32_t turn, const struct job *job)
{
    (void)turn;
    struct scratch *scratch = job->scratch;
    uint64_t size = scratch->hashing.left;
    if (size >= sizeof scratch->window)
        size = sizeof scratch->window;
    else
        __builtin_memset(scratch->window, 0, sizeof scratch->window);
    barrier_var(size);
    if (size > sizeof scratch->window) return true;
    bpf_probe_read_user(scratch->window, size, (const void *)scratch->hashing.address);
    /* Two chains, which the CPU works on at once. */
    uint64_t even = scratch->hashing.hash, odd = size;
#pragma unroll
    for (int i = 0; i < WINDOW_WORDS; i += 2) {
        even = mix(even, scratch->window[i]);
        odd = mix(odd, scratch->window[i + 1]);
    }
    scratch->hashing.hash = mix(mix(even, size), odd);
    scratch->hashing.address += size;
    scratch->hashing.left -= size;
    return !scratch->hashing.left;
}

/* Adds to the scratch space's hash. Returns false, and adds nothing, if this sample may not hash that much more. */
static __always_inline bool hash_bytes(const struct job *job, uint64_t address, uint64_t size)
{
    struct hash_cursor *cursor = &job->scratch->hashing;
    if (size > MOST_HASHED_BYTES - cursor->total) return false;
    cursor->total += size;
    cursor->address = address;
    cursor->left = size;
    bpf_loop(MOST_HASHED_BYTES / sizeof job->scratch->window, hash_turn, (void *)job, 0);
    return true;
}

static __always_inline bool hash_name(const struct job *job, uint64_t object)
{
    const struct layout *layout = &job->runtime->layout;
    uint64_t header = (uint64_t)(layout->string_state ? layout->string_ascii_data : layout->bytes_data);
    uint64_t size = name_extent(job, object) - header;
    return hash_bytes(job, object + header, size < LONGEST_NAME_BYTES ? size : LONGEST_NAME_BYTES);
}

static __always_inline void note_part(struct bpf_code_part *part, uint64_t address, uint64_t size)
{
    part->address = address;
    part->size = size <= LONGEST_PART ? (uint32_t)size : 0; /* the engine then reads it from the process */
}

static __noinline bool send_code(const struct job *job, uint64_t code, uint64_t fingerprint)
{
    const struct layout *layout = &job->runtime->layout;
    struct bpf_code *header = &job->scratch->code;
    header->event = job->scratch->sample.event;
    header->event.type = EVENT_CODE;
    header->fingerprint = fingerprint;
    uint64_t name = memory_word(memory_of(job), code, layout->code_name),
             file = memory_word(memory_of(job), code, layout->code_file);
    uint64_t lines = memory_word(memory_of(job), code, layout->code_lines);
    note_part(&header->parts[0], code, CODE_STRUCT_SIZE);
    note_part(&header->parts[1], name, name_extent(job, name));
    note_part(&header->parts[2], file, name_extent(job, file));
    note_part(&header->parts[3], lines, bytes_extent(job, lines));

    uint32_t size = sizeof *header + PAGE, offset = sizeof *header;
    for (int i = 0; i < BPF_CODE_PARTS; i++) size += header->parts[i].size;
    if (!ring_has_room(job->shared, size)) return false;
    struct bpf_dynptr record;
    if (bpf_ringbuf_reserve_dynptr(&ring, size, 0, &record) != 0) {
        bpf_ringbuf_discard_dynptr(&record, BPF_RB_NO_WAKEUP);
        return false;
    }
#pragma unroll
    for (int i = 0; i < BPF_CODE_PARTS; i++) {
        struct bpf_code_part *part = &header->parts[i];
        part->is_whole = ring_copy_user(job, &record, offset, part->address, part->size) == 0;
        offset += part->size;
    }
    bpf_dynptr_write(&record, 0, header, sizeof *header, 0);
    bpf_ringbuf_submit_dynptr(&record, BPF_RB_NO_WAKEUP);
    return true;
}

/* 0 if not even its names could be hashed. */
static __noinline uint64_t fingerprint_of(const struct job *job, uint64_t code)
{
    const struct layout *layout = &job->runtime->layout;
    uint64_t name = memory_word(memory_of(job), code, layout->code_name),
             file = memory_word(memory_of(job), code, layout->code_file);
    uint64_t hash = mix(mix(mix(job->scratch->process_key, code), name), file);
    uint32_t version = layout->code_version ? MEMORY_FIELD(uint32_t, memory_of(job), code, layout->code_version) : 0;
    if (version) return mix(hash, version) & ~FINGERPRINT_LACKS_LINES;

    job->scratch->hashing.hash = mix(hash, MEMORY_FIELD(uint32_t, memory_of(job), code, layout->code_first_line));
    if (!hash_name(job, name) || !hash_name(job, file)) return 0;
    uint64_t lines = memory_word(memory_of(job), code, layout->code_lines);
    if (!hash_bytes(job, lines + (uint64_t)layout->bytes_data, memory_word(memory_of(job), lines, layout->object_size)))
        return job->scratch->hashing.hash | FINGERPRINT_LACKS_LINES;
    return job->scratch->hashing.hash & ~FINGERPRINT_LACKS_LINES;
}

/* Call at the start of each sample. */
static __always_inline void code_forget(struct scratch *scratch)
{
    __builtin_memset(scratch->seen_code, 0, sizeof scratch->seen_code);
    scratch->hashing.total = 0;
}

static __always_inline uint64_t code_announce(const struct job *job, uint64_t code)
{
    uint64_t index = mix(0, code) % SEEN_CODE_SLOTS;
    barrier_var(index);
    if (index >= SEEN_CODE_SLOTS) return 0;
    struct seen_code *seen = &job->scratch->seen_code[index];
    if (seen->address == code) return seen->fingerprint;
    uint64_t fingerprint = fingerprint_of(job, code);
    uint64_t *slot = &job->shared->sent_code[fingerprint % BPF_SENT_CODE_SLOTS];
    if (fingerprint && *slot != fingerprint && send_code(job, code, fingerprint)) *slot = fingerprint;
    *seen = (struct seen_code){code, fingerprint};
    return fingerprint;
}
