/* One ELF file of the target's. It is untrusted, and never executed. Addresses are the file's own, before loading. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "arch/cpu.h"
#include "platform/maps.h"

struct elf_file;

struct address_range {
    uint64_t start, end;
};

/*
 * Opens the very file behind one of `pid`'s mappings, and holds it: through /proc, else by its path if that is still
 * the same file (the process may be gone), else from the process's memory. NULL if it is not ELF for this CPU.
 */
struct elf_file *elf_file_open(pid_t pid, const struct mapping *mapping);
void elf_file_close(struct elf_file *file);

/* What to add to an address in the file to get the address in the process, given an executable mapping of it. */
bool elf_file_bias(const struct elf_file *file, const struct mapping *mapping, uint64_t *bias);

/* Whether `head`, the first bytes of a file, holds this one's segment table and notes, the build id among them. */
bool elf_file_is_build(const struct elf_file *file, const uint8_t *head, size_t size);

/* A symbol that the file defines. The first looks in the dynamic table alone and is quick; the second in all. */
bool elf_file_export(struct elf_file *file, const char *name, struct address_range *range);
bool elf_file_symbol(struct elf_file *file, const char *name, struct address_range *range);
bool elf_file_section(struct elf_file *file, const char *name, struct address_range *range);
/* What the file holds of the loaded segment around `address`. */
bool elf_file_segment_range(const struct elf_file *file, uint64_t address, struct address_range *range);
/* NULL if it has none. */
const char *elf_file_soname(struct elf_file *file);

/* The file's bytes for as much of `range` as it holds, valid until it is closed. The size is 0 if it holds none. */
struct cpu_code elf_file_bytes(struct elf_file *file, struct address_range range);
