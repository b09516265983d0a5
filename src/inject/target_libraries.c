#include "inject/target_libraries.h"

#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

static bool is_part_of_libc(struct binary *file)
{
    static const char *const sonames[] = {"libc.so.6", "libpthread.so.0", "libdl.so.2", NULL};
    const char *soname = file ? binary_soname(file) : NULL;
    return soname && text_starts_with_any(soname, sonames);
}

static struct module *module_at(const struct target_libraries *libraries, uint64_t address)
{
    const struct site *site = address_space_site(libraries->space, address);
    return site ? site->module : NULL;
}

static struct binary *file_of(const struct target_libraries *libraries, const struct mapping *mapping)
{
    struct module *module = mapping->executable && mapping->inode ? module_at(libraries, mapping->start) : NULL;
    return module ? module_file(module) : NULL;
}

static enum module_role classify(const struct target_libraries *libraries, struct module *module)
{
    static const char *const unsafe[] = {"ld-linux", "pyprof-", NULL};
    struct binary *file = module_file(module);
    if (is_part_of_libc(file) || strcmp(module_path(module), "[vdso]") == 0) return ROLE_LIBC;
    if (!file) return ROLE_PLAIN;
    const char *soname = binary_soname(file);
    if (soname && text_starts_with_any(soname, unsafe)) return ROLE_UNSAFE;
    struct address_range unused;
    if (!binary_export(file, "malloc", &unused)) return ROLE_PLAIN;
    return !soname || module == module_at(libraries, libraries->interpreter_code) ? ROLE_PROGRAM_ALLOCATOR
                                                                                  : ROLE_UNSAFE;
}

enum module_role target_libraries_role(struct target_libraries *libraries, struct module *module)
{
    enum module_role role = map_get(&libraries->roles, (uintptr_t)module);
    if (!role) map_put(&libraries->roles, (uintptr_t)module, role = classify(libraries, module));
    return role;
}

bool target_libraries_has_library(const struct target_libraries *libraries, const char *soname)
{
    VEC_EACH (mapping, &libraries->maps.mappings) {
        struct binary *file = file_of(libraries, mapping);
        const char *name = file ? binary_soname(file) : NULL;
        if (name && strcmp(name, soname) == 0) return true;
    }
    return false;
}

bool target_libraries_refresh(struct target_libraries *libraries)
{
    char byte;
    if (!maps_read(&libraries->maps, libraries->pid) || pread(libraries->memory, &byte, 1, 0) == 0) return false;
    address_space_update(libraries->space, &libraries->maps);
    return true;
}

static void find_code(uint64_t *address, struct cpu_code wanted, struct cpu_code code, uint64_t bias)
{
    const uint8_t *found = code.size ? memmem(code.bytes, code.size, wanted.bytes, wanted.size) : NULL;
    if (found) *address = code.address + bias + (uint64_t)(found - code.bytes);
}

static const struct {
    const char *symbol;
    size_t offset;
} functions[] = {
    {"__errno_location", offsetof(struct libc_functions, errno_location)},
    {"pthread_create", offsetof(struct libc_functions, pthread_create)},
    {"pthread_detach", offsetof(struct libc_functions, pthread_detach)},
    {"pthread_self", offsetof(struct libc_functions, pthread_self)},
    {"dlopen", offsetof(struct libc_functions, dlopen)},
    {"dlsym", offsetof(struct libc_functions, dlsym)},
    {"dlerror", offsetof(struct libc_functions, dlerror)},
    {"syscall", offsetof(struct libc_functions, syscall)},
    {"snprintf", offsetof(struct libc_functions, snprintf)},
};

/* If libc is loaded twice, the last match wins: the copy that the program itself uses has the higher address. */
static void find_libc_functions(struct target_libraries *libraries, const struct mapping *mapping)
{
    struct binary *file = file_of(libraries, mapping);
    uint64_t bias;
    if (!is_part_of_libc(file) || !binary_bias(file, mapping, &bias)) return;
    for (size_t i = 0; i < ARRAY_LENGTH(functions); i++) {
        struct address_range range;
        if (binary_export(file, functions[i].symbol, &range))
            memcpy((char *)&libraries->libc + functions[i].offset, &(uint64_t){range.start + bias}, sizeof(uint64_t));
    }
    struct cpu_code code = binary_bytes(file, (struct address_range){mapping->start - bias, mapping->end - bias});
    find_code(&libraries->gadgets.syscall, context_syscall_code, code, bias);
    find_code(&libraries->gadgets.sigreturn, context_sigreturn_code, code, bias);
}

static bool is_complete(const struct target_libraries *libraries)
{
    uint64_t addresses[ARRAY_LENGTH(functions)];
    _Static_assert(sizeof addresses == sizeof libraries->libc, "each function has a row");
    memcpy(addresses, &libraries->libc, sizeof addresses);
    for (size_t i = 0; i < ARRAY_LENGTH(addresses); i++)
        if (!addresses[i]) return false;
    return libraries->gadgets.syscall && libraries->gadgets.sigreturn;
}

bool target_libraries_init(struct target_libraries *libraries, pid_t pid, int memory, uint64_t interpreter_code,
                           struct error *error)
{
    *libraries = (struct target_libraries){
        .pid = pid, .memory = memory, .interpreter_code = interpreter_code, .modules = module_set_create()};
    libraries->space = address_space_create(libraries->modules, pid);
    if (!target_libraries_refresh(libraries)) return error_set(error, "it has ended");
    VEC_EACH (mapping, &libraries->maps.mappings) find_libc_functions(libraries, mapping);
    return is_complete(libraries) || error_set(error, "it is linked statically or built for musl, and the agent needs "
                                                      "glibc; `pyprof record` needs no agent");
}

void target_libraries_deinit(struct target_libraries *libraries)
{
    address_space_destroy(libraries->space);
    module_set_destroy(libraries->modules);
    maps_deinit(&libraries->maps);
    map_deinit(&libraries->roles);
}
