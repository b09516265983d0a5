/* The inside of a module, for this folder. */
#pragma once

#include "binary/elf/debug_info.h"
#include "binary/module.h"
#include "binary/symbols.h"
#include "util/map.h"

struct module {
    char *path;
    struct elf_file *file;
    process_id pid; /* without a file, the code is in this process, and addresses are its own */

    /* Filled on demand. */
    struct symbols *symbols;
    struct debug_info *debug_info;
    struct perf_map *perf_map;
    struct cpu_code constants;
    Dwarf_CFI *cfi;
    bool cfi_sought;
    struct map sites;           /* from an address */
    struct map function_starts; /* from the start of a part */
    struct arena storage;       /* for sites and what they cache */
    struct arena strings;       /* those last handed out */
    VEC(Dwarf_Frame *) frames;  /* those that rules hold */
};

/* Takes over `file`, which may be NULL. */
struct module *module_create(process_id pid, const char *path, struct elf_file *file);
void module_destroy(struct module *module);

/* These two need a module with a file. */
struct symbols *module_symbols(struct module *module);
struct debug_info *module_debug_info(struct module *module);

bool module_decode(struct module *module, uint64_t address, struct cpu_instruction *instruction);
/* For a module without a file: what its process holds at `address` now, in `buffer`. */
struct cpu_code module_remote_code(const struct module *module, uint64_t address, uint8_t *buffer, size_t size);
