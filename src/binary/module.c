#include "binary/module_private.h"

#include <string.h>
#include <unistd.h>

#include "binary/elf/elf_symbols.h"
#include "binary/elf/plt.h"
#include "binary/elf/source.h"
#include "binary/elf/unwind_record.h"
#include "binary/perf_map.h"
#include "binary/symbol_name.h"
#include "platform/remote_memory.h"
#include "util/alloc.h"
#include "util/macros.h"

struct module *module_create(process_id pid, const char *path, struct elf_file *file)
{
    struct module *module = alloc_zeroed(1, sizeof *module);
    *module = (struct module){.path = alloc_string(path), .file = file, .pid = pid};
    if (file) elf_file_root(file); /* while the process lives */
    return module;
}

void module_destroy(struct module *module)
{
    VEC_EACH (frame, &module->frames) free(*frame);
    VEC_FREE(&module->frames);
    arena_deinit(&module->strings);
    arena_deinit(&module->storage);
    map_deinit(&module->function_starts);
    map_deinit(&module->sites);
    dwarf_cfi_end(module->cfi);
    debug_info_destroy(module->debug_info);
    perf_map_destroy(module->perf_map);
    symbols_destroy(module->symbols);
    elf_file_close(module->file);
    free(module->path);
    free(module);
}

const char *module_path(const struct module *module)
{
    return module->path;
}

struct elf_file *module_file(struct module *module)
{
    return module->file;
}

/* A library that has been unloaded can be written over while its last samples are still being named. */
static bool is_unwritten_since(const struct module *module, uint64_t revision)
{
    return revision && elf_file_revision(module->file) == revision;
}

struct symbols *module_symbols(struct module *module)
{
    if (module->symbols) return module->symbols;
    uint64_t revision = elf_file_revision(module->file);
    module->symbols = symbols_create(module->file);
    if (!is_unwritten_since(module, revision)) symbols_destroy(EXCHANGE(module->symbols, symbols_create(NULL)));
    return module->symbols;
}

struct debug_info *module_debug_info(struct module *module)
{
    if (module->debug_info) return module->debug_info;
    uint64_t revision = elf_file_revision(module->file);
    module->debug_info = debug_info_create(module->file);
    if (!is_unwritten_since(module, revision))
        debug_info_destroy(EXCHANGE(module->debug_info, debug_info_create(NULL)));
    return module->debug_info;
}

bool module_part(struct module *module, uint64_t address, struct address_range *part)
{
    if (!module->file) return false;
    const struct symbol *symbol = symbols_find(module_symbols(module), address);
    struct plt_stub stub;
    if (symbol)
        *part = symbol->range;
    else if (plt_stub_at(module->file, address, &stub))
        *part = stub.range;
    else
        return unwind_record_at(module->file, address, part);
    return true;
}

struct cpu_code module_remote_code(const struct module *module, uint64_t address, uint8_t *buffer, size_t size)
{
    return (struct cpu_code){buffer, remote_read(module->pid, address, buffer, size), address};
}

bool module_decode(struct module *module, uint64_t address, struct cpu_instruction *instruction)
{
    uint8_t buffer[CPU_LONGEST_INSTRUCTION];
    struct cpu_code code = module->file
                               ? elf_file_bytes(module->file, (struct address_range){address, address + sizeof buffer})
                               : module_remote_code(module, address, buffer, sizeof buffer);
    return cpu_decode(code, address, instruction);
}

/* On the heap, or NULL. */
static char *stub_function(struct module *module, uint64_t address)
{
    struct plt_stub stub;
    if (!plt_stub_at(module->file, address, &stub)) return NULL;
    const char *name = elf_relocation_name(module->file, stub.relocation);
    if (!name) {
        /* A stub for one of the file's own indirect functions gives only the address of its resolver. */
        const struct symbol *resolver = symbols_find(module_symbols(module), (uint64_t)stub.relocation->r_addend);
        if (!resolver) return NULL;
        name = resolver->name;
    }
    return symbol_name_readable(name);
}

/* A split-off part goes by the best alias of its function. */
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

const char *module_published_name(struct module *module, uint64_t address, int64_t time)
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
    return source_functions(module_debug_info(module), address, symbol, &module->strings, functions, capacity);
}

bool module_links_to(struct module *module, const char *symbol)
{
    return module->file && elf_links_to(module->file, symbol);
}

bool module_holds_string(struct module *module, const char *text)
{
    struct address_range range;
    if (!module->constants.size && module->file && elf_file_section(module->file, ".rodata", &range))
        module->constants = elf_file_bytes(module->file, range);
    return module->constants.size && memmem(module->constants.bytes, module->constants.size, text, strlen(text) + 1);
}

int module_open_source(const struct module *module, const char *path)
{
    return *path == '/' && module->file ? process_root_open(elf_file_root(module->file), path) : -1;
}

enum instruction_kind module_instruction_kind(struct module *module, uint64_t address)
{
    struct address_range around = {address - MIN(address, INSTRUCTION_CONTEXT), address + INSTRUCTION_CONTEXT}, part;
    if (module_part(module, address, &part))
        around = (struct address_range){MAX(around.start, part.start), MIN(around.end, part.end)};
    if (module->file) return instruction_kind_interrupted(elf_file_bytes(module->file, around), address);

    uint8_t buffer[2 * INSTRUCTION_CONTEXT];
    struct cpu_code code = module_remote_code(module, around.start, buffer, sizeof buffer);
    /* The page before may not be mapped. */
    if (!code.size) code = module_remote_code(module, address & -(uint64_t)getpagesize(), buffer, sizeof buffer);
    return instruction_kind_interrupted(code, address);
}
