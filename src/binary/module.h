/* An executable or a library, with what has been learnt of it. Addresses are the file's own. */
#pragma once

#include "arch/instruction_kind.h"
#include "binary/elf/elf_file.h"

struct module;

enum {
    MODULE_MOST_INLINED = 64
};

/* One function that is active at an address. Strings are bytes from the file, valid until the next call. */
struct native_function {
    const char *name; /* demangled, without parameters or a compiler's suffix such as .cold or .isra.0 */
    const char *file; /* NULL without line information */
    int32_t line;     /* of the address in the innermost function, and of the inlined call in the others */
    int32_t first_line;
};

/* The mapping's path. */
const char *module_path(const struct module *module);
/* NULL for code without a readable ELF file, such as a JIT compiler's. */
struct elf_file *module_file(struct module *module);

/* The name of the physical function at `address`, as in native_function, or NULL. Reads no DWARF. */
const char *module_symbol(struct module *module, uint64_t address);
/* The same on the heap, where a stub of the PLT stands for its function. It leaves earlier strings valid. */
char *module_linked_name(struct module *module, uint64_t address);
/* For a module without a file: as perf_map_find, in the map of its process. */
const char *module_published_name(struct module *module, uint64_t address, int64_t time);
/* Whether that function has a name that other source files can link to. */
bool module_symbol_is_global(struct module *module, uint64_t address);

/*
 * The physical function at `address` and the calls inlined there, outermost first. Returns how many it stored: 0 for
 * code with no name, which never borrows a neighbour's.
 */
size_t module_functions(struct module *module, uint64_t address, struct native_function *functions, size_t capacity);

/* The unbroken piece of a function that holds `address`, from its symbol or else its unwind record. */
bool module_part(struct module *module, uint64_t address, struct address_range *part);

/*
 * Where the physical function at `address` starts, from its symbol or else its unwind record; `address` itself with
 * neither. A part that the compiler split off (.cold) gives the start of the function it belongs to, stripped or not.
 */
uint64_t module_function_start(struct module *module, uint64_t address);

/* The starts of the functions whose code takes the address of a string that begins with `text`. Returns how many. */
size_t module_functions_using(struct module *module, const char *text, uint64_t *starts, size_t capacity);

/* Whether the module imports or exports a symbol, and whether one of its constant strings ends with `text`. */
bool module_links_to(struct module *module, const char *symbol);
bool module_holds_string(struct module *module, const char *text);

/* A file that the module's debug information names, as its process sees it, or else as pyprof does; or -1. */
int module_open_source(const struct module *module, const char *path);

/* As instruction_kind_interrupted. */
enum instruction_kind module_instruction_kind(struct module *module, uint64_t address);
