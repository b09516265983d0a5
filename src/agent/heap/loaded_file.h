/* An ELF file as the loader has mapped it into this process. */
#pragma once

#include <elf.h>
#include <stdbool.h>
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

/* An entry of the dynamic segment, or 0; and the table that one points to, or NULL. */
uint64_t loaded_dynamic_value(const struct loaded_file *file, int64_t tag);
void *loaded_dynamic_table(const struct loaded_file *file, int64_t tag);
/* The address of a symbol that the file exports, or 0. It takes none of the loader's locks. */
uint64_t loaded_export(const struct loaded_file *file, const char *name);

/* Whether `size` bytes at `address` lie in one segment that has all these flags, such as PF_R. */
bool loaded_holds(const struct loaded_file *file, uint64_t address, size_t size, uint32_t flags);
bool loaded_has_string(const struct loaded_file *file, uint64_t address, const char *text);

/* Changes a word of the file if it is still `old`, read-only or not. The file's relocation must have ended. */
bool loaded_replace(const struct loaded_file *file, uint64_t address, uint64_t old, uint64_t new);

/* Calls `visit` for each loaded file, in the loader's search order, while holding the loader's lock on that list. */
void loaded_each(void (*visit)(const struct loaded_file *file, void *context), void *context);
