/* The functions in a file's symbol tables, by address. */
#pragma once

#include "binary/binary.h"

struct symbols;

struct symbols *symbols_create(struct binary *file);
void symbols_destroy(struct symbols *symbols);

/* The symbol with the best name among those that cover `address`, or NULL. */
const struct symbol *symbols_find(struct symbols *symbols, uint64_t address);
/* The function that `part` was split off, going by its name; or NULL. */
const struct symbol *symbols_owner(const struct symbols *symbols, const struct symbol *part);
