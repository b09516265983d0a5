#include "visit/survey.h"

#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

static bool is_part_of_libc(struct elf_file *file)
{
    static const char *const sonames[] = {"libc.so.6", "libpthread.so.0", "libdl.so.2", NULL};
    const char *soname = file ? elf_file_soname(file) : NULL;
    return soname && text_starts_with_any(soname, sonames);
}

static struct module *module_at(const struct survey *survey, uint64_t address)
{
    const struct site *site = address_space_site(survey->space, address);
    return site ? site->module : NULL;
}

static struct elf_file *file_of(const struct survey *survey, const struct mapping *mapping)
{
    struct module *module = mapping->executable && mapping->inode ? module_at(survey, mapping->start) : NULL;
    return module ? module_file(module) : NULL;
}

static enum module_role judge(const struct survey *survey, struct module *module)
{
    static const char *const delicate[] = {"ld-linux", "pyprof-", NULL};
    struct elf_file *file = module_file(module);
    if (is_part_of_libc(file) || strcmp(module_path(module), "[vdso]") == 0) return ROLE_LIBC;
    if (!file) return ROLE_PLAIN;
    const char *soname = elf_file_soname(file);
    if (soname && text_starts_with_any(soname, delicate)) return ROLE_DELICATE;
    struct address_range unused;
    if (!elf_file_export(file, "malloc", &unused)) return ROLE_PLAIN;
    return !soname || module == module_at(survey, survey->interpreter_code) ? ROLE_PROGRAM_ALLOCATOR : ROLE_DELICATE;
}

enum module_role survey_role(struct survey *survey, struct module *module)
{
    enum module_role role = map_get(&survey->roles, (uintptr_t)module);
    if (!role) map_put(&survey->roles, (uintptr_t)module, role = judge(survey, module));
    return role;
}

bool survey_has_library(const struct survey *survey, const char *soname)
{
    VEC_EACH (mapping, &survey->maps.mappings) {
        struct elf_file *file = file_of(survey, mapping);
        const char *name = file ? elf_file_soname(file) : NULL;
        if (name && strcmp(name, soname) == 0) return true;
    }
    return false;
}

bool survey_refresh(struct survey *survey)
{
    char byte;
    if (!maps_read(&survey->maps, survey->pid) || pread(survey->memory, &byte, 1, 0) == 0) return false;
    address_space_update(survey->space, &survey->maps);
    return true;
}

static void find_code(uint64_t *address, struct cpu_code wanted, struct cpu_code code, uint64_t bias)
{
    const uint8_t *found = code.size ? memmem(code.bytes, code.size, wanted.bytes, wanted.size) : NULL;
    if (found) *address = code.address + bias + (uint64_t)(found - code.bytes);
}

#define FUNCTION(symbol, member)                        \
    {                                                   \
        symbol, offsetof(struct libc_functions, member) \
    }
static const struct {
    const char *symbol;
    size_t offset;
} functions[] = {
    FUNCTION("__errno_location", errno_location),
    FUNCTION("pthread_create", pthread_create),
    FUNCTION("pthread_detach", pthread_detach),
    FUNCTION("pthread_self", pthread_self),
    FUNCTION("dlopen", dlopen),
    FUNCTION("dlsym", dlsym),
    FUNCTION("dlerror", dlerror),
    FUNCTION("syscall", syscall),
    FUNCTION("snprintf", snprintf),
};

/* Of two copies, the one that the program itself uses lies higher, and comes later. */
static void take_from(struct survey *survey, const struct mapping *mapping)
{
    struct elf_file *file = file_of(survey, mapping);
    uint64_t bias;
    if (!is_part_of_libc(file) || !elf_file_bias(file, mapping, &bias)) return;
    for (size_t i = 0; i < ARRAY_LENGTH(functions); i++) {
        struct address_range range;
        if (elf_file_export(file, functions[i].symbol, &range))
            memcpy((char *)&survey->libc + functions[i].offset, &(uint64_t){range.start + bias}, sizeof(uint64_t));
    }
    struct cpu_code code = elf_file_bytes(file, (struct address_range){mapping->start - bias, mapping->end - bias});
    find_code(&survey->gadgets.syscall, context_syscall_code, code, bias);
    find_code(&survey->gadgets.sigreturn, context_sigreturn_code, code, bias);
}

static bool is_complete(const struct survey *survey)
{
    uint64_t addresses[ARRAY_LENGTH(functions)];
    _Static_assert(sizeof addresses == sizeof survey->libc, "each function has a row");
    memcpy(addresses, &survey->libc, sizeof addresses);
    for (size_t i = 0; i < ARRAY_LENGTH(addresses); i++)
        if (!addresses[i]) return false;
    return survey->gadgets.syscall && survey->gadgets.sigreturn;
}

bool survey_init(struct survey *survey, pid_t pid, int memory, uint64_t interpreter_code, struct error *error)
{
    *survey = (struct survey){
        .pid = pid, .memory = memory, .interpreter_code = interpreter_code, .modules = module_set_create()};
    survey->space = address_space_create(survey->modules, pid);
    if (!survey_refresh(survey)) return error_set(error, "it has ended");
    VEC_EACH (mapping, &survey->maps.mappings) take_from(survey, mapping);
    return is_complete(survey) || error_set(error, "it is linked statically or built for musl, and the agent needs "
                                                   "glibc; `pyprof record` needs no agent");
}

void survey_deinit(struct survey *survey)
{
    address_space_destroy(survey->space);
    module_set_destroy(survey->modules);
    maps_deinit(&survey->maps);
    map_deinit(&survey->roles);
}
