/*
 * Code objects. One may be freed before the engine sees the sample, so the program sends a copy at first sight. It
 * knows a code object again by a fingerprint: its number where the interpreter gives one, and else its contents.
 */
#pragma once

#include "capture/bpf/kernel/state.h"

enum {
    CODE_STRUCT_SIZE = 256,
    LONGEST_PART = 256 << 10
};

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

/* Of the last bytes of an object's data, as many as fit the window. */
static __noinline uint64_t hash_tail(struct scratch *scratch, uint64_t hash, uint64_t data, uint64_t end)
{
    uint64_t size = end - data;
    if (size > sizeof scratch->window) size = sizeof scratch->window;
    __builtin_memset(scratch->window, 0, sizeof scratch->window);
    barrier_var(size);
    if (size <= sizeof scratch->window) bpf_probe_read_user(scratch->window, size, (const void *)(end - size));
    hash = mix(hash, end);
#pragma unroll
    for (int i = 0; i < WINDOW_WORDS; i++) hash = mix(hash, scratch->window[i]);
    return hash;
}

static __always_inline uint64_t hash_name(const struct job *job, uint64_t hash, uint64_t object)
{
    const struct layout *layout = &job->runtime->layout;
    uint64_t data = object + (uint64_t)(layout->string_state ? layout->string_ascii_data : layout->bytes_data);
    return hash_tail(job->scratch, hash, data, object + name_extent(job, object));
}

static __always_inline void note_part(struct bpf_code_part *part, uint64_t address, uint64_t size)
{
    part->address = address;
    part->size = size <= LONGEST_PART ? (uint32_t)size : 0; /* the engine then reads it from the process */
}

static __noinline bool ship_code(const struct job *job, uint64_t code, uint64_t fingerprint)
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

static __noinline uint64_t fingerprint_of(const struct job *job, uint64_t code)
{
    const struct layout *layout = &job->runtime->layout;
    uint64_t name = memory_word(memory_of(job), code, layout->code_name),
             file = memory_word(memory_of(job), code, layout->code_file);
    uint64_t hash = mix(mix(mix(job->scratch->process_key, code), name), file);
    uint32_t version = layout->code_version ? MEMORY_FIELD(uint32_t, memory_of(job), code, layout->code_version) : 0;
    if (version) return mix(hash, version);

    uint64_t lines = memory_word(memory_of(job), code, layout->code_lines);
    hash = mix(hash, MEMORY_FIELD(uint32_t, memory_of(job), code, layout->code_first_line));
    hash = hash_name(job, hash_name(job, hash, name), file);
    return hash_tail(job->scratch, hash, lines + (uint64_t)layout->bytes_data, lines + bytes_extent(job, lines));
}

static __always_inline uint64_t code_announce(const struct job *job, uint64_t code)
{
    struct scratch *scratch = job->scratch;
    if (code == scratch->last_code) return scratch->last_fingerprint;
    uint64_t fingerprint = fingerprint_of(job, code);
    uint64_t *slot = &job->shared->shipped[fingerprint % BPF_SHIPPED_SLOTS];
    if (*slot != fingerprint && ship_code(job, code, fingerprint)) *slot = fingerprint;
    scratch->last_code = code;
    scratch->last_fingerprint = fingerprint;
    return fingerprint;
}
