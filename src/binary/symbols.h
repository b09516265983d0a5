/* The functions in a file's symbol tables, by address. */
#pragma once

#include "binary/elf/elf_file.h"

struct symbol {
    struct address_range range;
    const char *name;   /* the linker's */
    uint32_t unit;      /* tells the source files of local symbols apart; 0 for a global one */
    uint32_t obscurity; /* the lowest among aliases marks the name that people know */
};

struct symbols;

/* With a NULL file there are none. */
struct symbols *symbols_create(struct elf_file *file);
void symbols_destroy(struct symbols *symbols);

/* The best known of the symbols that cover `address`, or NULL. */
const struct symbol *symbols_find(struct symbols *symbols, uint64_t address);
/* The function that `part` was split off, going by its name; or NULL. */
const struct symbol *symbols_owner(const struct symbols *symbols, const struct symbol *part);
