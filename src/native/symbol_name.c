#include "native/symbol_name.h"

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

char *symbol_name_readable(const char *name)
{
    AUTO_FREE char *bare = alloc_string(name);
    *strchrnul(bare, '@') = '\0';
    bare[length_before(bare, part_suffixes)] = '\0';
    bare[length_before(bare, clone_suffixes)] = '\0';
    char *demangled = cplus_demangle(bare, DMGL_AUTO);
    return demangled ? demangled : TAKE(bare);
}

size_t symbol_name_owner_length(const char *name)
{
    size_t length = length_before(name, part_suffixes);
    return name[length] ? length : 0;
}
