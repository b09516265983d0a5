#include "binary/symbol_name.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

static const char *const part_suffixes[] = {".cold", ".warm", NULL};
static const char *const clone_suffixes[] = {".constprop", ".isra",        ".llvm",   ".localalias", ".lto_priv",
                                             ".part",      ".specialized", ".__uniq", NULL};

/* Other dots stay: they belong to the names of Rust, Go and OpenMP. */
static size_t length_before(const char *name, const char *const *suffixes)
{
    for (const char *dot = name; *dot && (dot = strchr(dot + 1, '.'));)
        for (const char *const *suffix = suffixes; *suffix; suffix++)
            if (text_starts_with(dot, *suffix) && strchr(".", dot[strlen(*suffix)])) return (size_t)(dot - name);
    return strlen(name);
}

/* gfortran's __module_MOD_routine. It writes every name in lower case. */
static char *demangle_fortran(const char *name)
{
    static const char infix[] = "_MOD_";
    if (!text_starts_with(name, "__") || !islower((unsigned char)name[2])) return NULL;
    const char *module = name + 2, *end = strstr(module, infix);
    if (!end || !end[strlen(infix)] || strcspn(module, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != (size_t)(end + 1 - module))
        return NULL;
    return alloc_printf("%.*s::%s", (int)(end - module), module, end + strlen(infix));
}

char *symbol_name_readable(const char *name)
{
    AUTO_FREE char *bare = alloc_string(name);
    *strchrnul(bare, '@') = '\0';
    bare[length_before(bare, part_suffixes)] = '\0';
    bare[length_before(bare, clone_suffixes)] = '\0';
    char *demangled = cplus_demangle(bare, DMGL_AUTO);
    if (!demangled) demangled = demangle_fortran(bare);
    return demangled ? demangled : TAKE(bare);
}

size_t symbol_name_owner_length(const char *name)
{
    size_t length = length_before(name, part_suffixes);
    return name[length] ? length : 0;
}
