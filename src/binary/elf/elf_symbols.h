/* A file's symbol tables as they lie in it. The dynamic one is found as the loader finds it, without sections. */
#pragma once

#include "binary/elf/elf_private.h"

struct symbol_table {
    const Elf64_Sym *items;
    size_t count;
    const char *names;
    size_t names_size;
};

enum {
    ELF_SYMBOL_TABLES = 2
};

/* The dynamic table, and the full one of the file or else of its debug file. A missing one is empty. */
void elf_symbol_tables(struct elf_file *file, struct symbol_table tables[ELF_SYMBOL_TABLES]);
/* "" if it has none. */
const char *elf_symbol_name(const struct symbol_table *table, const Elf64_Sym *symbol);

/* Whether the kernel can start it at its entry point, unlike a library. */
bool elf_is_program(struct elf_file *file);

/* Whether the file imports or exports the name. */
bool elf_links_to(struct elf_file *file, const char *name);

/* The relocation by which the loader fills the pointer at `slot`, or NULL. */
const Elf64_Rela *elf_slot_relocation(struct elf_file *file, uint64_t slot);
/* The name of the relocation's symbol, or NULL. */
const char *elf_relocation_name(struct elf_file *file, const Elf64_Rela *relocation);
