/* A binary, or a process's code that has no file, with caches of what is known about it. Addresses are the file's. */
#pragma once

#include "arch/instruction_kind.h"
#include "binary/symbols.h"
#include "util/map.h"

struct module {
    char *path;          /* of the mapping */
    struct binary *file; /* NULL for code without a readable file, such as a JIT compiler's */
    process_id pid;      /* without a file, the code is in this process, and addresses are its own */

    /* Filled on demand. */
    struct symbols *symbols;
    struct perf_map *perf_map;
    struct map sites;           /* from an address */
    struct map function_starts; /* from the start of a part */
    struct arena storage;       /* for sites and what they cache */
    struct arena strings;       /* the names that were last returned */
};

/* Takes over `file`, which may be NULL. */
struct module *module_create(process_id pid, const char *path, struct binary *file);
void module_destroy(struct module *module);

const char *module_path(const struct module *module);
struct binary *module_file(struct module *module);
/* The module must have a file. */
struct symbols *module_symbols(struct module *module);

/* The contiguous part of a function that holds `address`, from its symbol or else its unwind record. */
bool module_part(struct module *module, uint64_t address, struct address_range *part);

/* Whether the module imports or exports a symbol, and whether one of its constant strings ends with `text`. */
bool module_links_to(struct module *module, const char *symbol);
bool module_holds_string(struct module *module, const char *text);

/* As binary_open_source. */
int module_open_source(const struct module *module, const char *path);

bool module_decode(struct module *module, uint64_t address, struct cpu_instruction *instruction);
/* For a module without a file: copies what its process holds at `address` now into `buffer`. */
struct cpu_code module_remote_code(const struct module *module, uint64_t address, uint8_t *buffer, size_t size);
/* As instruction_kind_interrupted. */
enum instruction_kind module_instruction_kind(struct module *module, uint64_t address);
