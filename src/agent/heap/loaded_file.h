/* An ELF file as the loader has mapped it into this process. */
#pragma once

#include <elf.h>
#include <stddef.h>
#include <stdint.h>

struct loaded_file {
    uint64_t bias;
    const Elf64_Phdr *segments;
    size_t count;
};

/* These return NULL if there is none. */
static inline const Elf64_Phdr *loaded_segment(const struct loaded_file *file, uint32_t type)
{
    for (size_t i = 0; i < file->count; i++)
        if (file->segments[i].p_type == type) return &file->segments[i];
    return NULL;
}

static inline const Elf64_Phdr *loaded_segment_at(const struct loaded_file *file, uint64_t address)
{
    for (size_t i = 0; i < file->count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type == PT_LOAD && address - file->bias - segment->p_vaddr < segment->p_memsz) return segment;
    }
    return NULL;
}
