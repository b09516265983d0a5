#include "binary/module_names.h"

#include "binary/function_start.h"
#include "binary/perf_map.h"
#include "binary/symbol_name.h"
#include "util/alloc.h"

/* The name of the function that a stub calls, on the heap; or NULL. */
static char *stub_function(struct module *module, uint64_t address)
{
    struct binary_stub stub;
    if (!binary_stub_at(module->file, address, &stub)) return NULL;
    if (stub.name) return symbol_name_readable(stub.name);
    const struct symbol *resolver = symbols_find(module_symbols(module), stub.resolver);
    return resolver ? symbol_name_readable(resolver->name) : NULL;
}

/* A split-off part, such as f.cold, takes the name of its function. */
static const struct symbol *naming_symbol(struct module *module, uint64_t address)
{
    const struct symbol *symbol = symbols_find(module_symbols(module), address);
    if (!symbol || !symbol_name_owner_length(symbol->name)) return symbol;
    const struct symbol *owner = symbols_find(module->symbols, module_function_start(module, address));
    return owner ? owner : symbol;
}

char *module_linked_name(struct module *module, uint64_t address)
{
    if (!module->file) return NULL;
    const struct symbol *symbol = naming_symbol(module, address);
    return symbol ? symbol_name_readable(symbol->name) : stub_function(module, address);
}

const char *module_jit_name(struct module *module, uint64_t address, int64_t time)
{
    if (!module->perf_map) module->perf_map = perf_map_create(module->pid);
    return perf_map_find(module->perf_map, address, time);
}

const char *module_symbol(struct module *module, uint64_t address)
{
    arena_deinit(&module->strings);
    if (!module->file) return NULL;
    const struct symbol *symbol = naming_symbol(module, address);
    AUTO_FREE char *name = symbol ? symbol_name_readable(symbol->name) : stub_function(module, address);
    if (name && !symbol) free(EXCHANGE(name, alloc_printf("%s@plt", name)));
    return name ? arena_copy(&module->strings, name, strlen(name)) : NULL;
}

bool module_symbol_is_global(struct module *module, uint64_t address)
{
    const struct symbol *symbol = module->file ? naming_symbol(module, address) : NULL;
    return symbol && !symbol->unit;
}

size_t module_functions(struct module *module, uint64_t address, struct native_function *functions, size_t capacity)
{
    if (!module->file || !capacity) return 0;
    const char *symbol = module_symbol(module, address);
    return binary_functions_at(module->file, address, symbol, &module->strings, functions, capacity);
}
