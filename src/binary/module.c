#include "binary/module.h"

#include "binary/perf_map.h"
#include "platform/remote_memory.h"
#include "util/alloc.h"
#include "util/macros.h"

static const uint64_t smallest_page = 4096;

struct module *module_create(process_id pid, const char *path, struct binary *file)
{
    struct module *module = alloc_zeroed(1, sizeof *module);
    *module = (struct module){.path = alloc_string(path), .file = file, .pid = pid};
    if (file) binary_remember_process(file);
    return module;
}

void module_destroy(struct module *module)
{
    arena_deinit(&module->strings);
    arena_deinit(&module->storage);
    map_deinit(&module->function_starts);
    map_deinit(&module->sites);
    perf_map_destroy(module->perf_map);
    symbols_destroy(module->symbols);
    binary_close(module->file);
    free(module->path);
    free(module);
}

const char *module_path(const struct module *module)
{
    return module->path;
}

struct binary *module_file(struct module *module)
{
    return module->file;
}

struct symbols *module_symbols(struct module *module)
{
    if (!module->symbols) module->symbols = symbols_create(module->file);
    return module->symbols;
}

bool module_part(struct module *module, uint64_t address, struct address_range *part)
{
    if (!module->file) return false;
    const struct symbol *symbol = symbols_find(module_symbols(module), address);
    struct binary_stub stub;
    if (symbol)
        *part = symbol->range;
    else if (binary_stub_at(module->file, address, &stub))
        *part = stub.range;
    else
        return binary_unwind_record_at(module->file, address, part);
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
                               ? binary_bytes(module->file, (struct address_range){address, address + sizeof buffer})
                               : module_remote_code(module, address, buffer, sizeof buffer);
    return cpu_decode(code, address, instruction);
}

bool module_links_to(struct module *module, const char *symbol)
{
    return module->file && binary_links_to(module->file, symbol);
}

bool module_holds_string(struct module *module, const char *text)
{
    struct cpu_code constants = module->file ? binary_constants(module->file) : (struct cpu_code){0};
    return constants.size && memmem(constants.bytes, constants.size, text, strlen(text) + 1);
}

int module_open_source(const struct module *module, const char *path)
{
    return module->file ? binary_open_source(module->file, path) : -1;
}

enum instruction_kind module_instruction_kind(struct module *module, uint64_t address)
{
    struct address_range around = {address - MIN(address, INSTRUCTION_CONTEXT), address + INSTRUCTION_CONTEXT}, part;
    if (module_part(module, address, &part))
        around = (struct address_range){MAX(around.start, part.start), MIN(around.end, part.end)};
    if (module->file) return instruction_kind_interrupted(binary_bytes(module->file, around), address);

    uint8_t buffer[2 * INSTRUCTION_CONTEXT];
    struct cpu_code code = module_remote_code(module, around.start, buffer, sizeof buffer);
    /* The page before may not be mapped. */
    if (!code.size) code = module_remote_code(module, address & -smallest_page, buffer, sizeof buffer);
    return instruction_kind_interrupted(code, address);
}
