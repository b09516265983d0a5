/* The names of the functions at an address of a module. Strings that the module owns are valid until the next call. */
#pragma once

#include "binary/module.h"

enum {
    MODULE_MOST_INLINED = 64
};

/* The name of the outermost function at `address`, as in native_function, or NULL. Reads no debug information. */
const char *module_symbol(struct module *module, uint64_t address);
/* The same on the heap, but a stub has the plain name of the function that it calls. Earlier strings stay valid. */
char *module_linked_name(struct module *module, uint64_t address);
/* Whether other source files can link to that function. */
bool module_symbol_is_global(struct module *module, uint64_t address);
/* For a module without a file: as perf_map_find, in the map of its process. */
const char *module_jit_name(struct module *module, uint64_t address, int64_t time);

/* As binary_functions_at. Code without a name gives 0, never the name of the nearest symbol. */
size_t module_functions(struct module *module, uint64_t address, struct native_function *functions, size_t capacity);
