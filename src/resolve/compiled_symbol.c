#include "resolve/compiled_symbol.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

#define DIGITS "0123456789"

enum {
    LONGEST_SYMBOL = 1024
};

void compiled_symbol_deinit(struct compiled_symbol *symbol)
{
    free(TAKE(symbol->name));
    free(TAKE(symbol->file));
}

static bool skip(const char **text, const char *prefix)
{
    if (!text_starts_with(*text, prefix)) return false;
    *text += strlen(prefix);
    return true;
}

static void replace_all(char *text, const char *old, char new)
{
    for (char *at = text; (at = strstr(at, old)); at++) {
        *at = new;
        memmove(at + 1, at + strlen(old), strlen(at + strlen(old)) + 1);
    }
}

/* The variants of a function with fused types are numbered: __pyx_fuse_0_1. */
static const char *without_variant(const char *text)
{
    if (!skip(&text, "__pyx_fuse_")) return text;
    while (isdigit((unsigned char)text[*text == '_'])) text++;
    return text;
}

/* Takes one scope, written as its length, its name and an underscore, off the text, and appends it to the path. */
static bool take_scope(const char **text, char **path)
{
    char *name;
    unsigned long length = isdigit((unsigned char)**text) ? strtoul(*text, &name, 10) : 0;
    if (!length || length >= strlen(name) || name[length] != '_' || !name[length + 1]) return false;
    free(EXCHANGE(*path, alloc_printf("%s%.*s.", *path ? *path : "", (int)length, name)));
    *text = name + length + 1;
    return true;
}

static char *cython_cdef_name(const char *text)
{
    AUTO_FREE char *path = NULL;
    while (take_scope(&text, &path)) continue;
    return path && !isdigit((unsigned char)*text) ? alloc_printf("%s%s", path, without_variant(text)) : NULL;
}

/*
 * A counter may stand before the name, so 4calc_mean is calc.mean or calc_mean. The binary holds each function's bare
 * name for its method table, and the whole name if the function can appear in a traceback.
 */
static char *cython_def_name(const char *text, bool has_counter, struct compiled_binary binary)
{
    AUTO_FREE char *path = NULL, *possible = NULL, *confirmed = NULL;
    size_t possible_count = 0, confirmed_count = 0;
    for (bool more = take_scope(&text, &path); more;) {
        const char *bare = without_variant(text + strspn(text, DIGITS));
        if (skip(&bare, "__pyx_f_")) return cython_cdef_name(bare); /* a variant of a fused cpdef function */
        bool well_formed = *bare && (!has_counter || isdigit((unsigned char)*text));
        AUTO_FREE char *name = alloc_printf("%s%s", path, bare);
        more = take_scope(&text, &path);
        if (!well_formed || (more && !binary.holds(binary.context, bare))) continue;
        possible_count++;
        free(EXCHANGE(possible, alloc_string(name)));
        if (binary.holds(binary.context, name) && !confirmed_count++) confirmed = TAKE(name);
    }
    return possible_count == 1 ? TAKE(possible) : confirmed_count == 1 ? TAKE(confirmed) : NULL;
}

static char *cython_generator_scope(const char *text)
{
    AUTO_FREE char *path = NULL;
    while (take_scope(&text, &path)) continue;
    text += strspn(text, DIGITS);
    if (!path || !skip(&text, "generator") || text[strspn(text, DIGITS)]) return NULL;
    path[strlen(path) - 1] = '\0';
    return TAKE(path);
}

static struct compiled_symbol named(enum compiled_kind kind, enum compiled_stage stage, char *name)
{
    return (struct compiled_symbol){.kind = name ? kind : COMPILED_NOT, .stage = stage, .name = name};
}

static struct compiled_symbol decode_cython(const char *text, struct compiled_binary binary)
{
    if (skip(&text, "__pyx_pw_")) return named(COMPILED_FUNCTION, STAGE_WRAPPER, cython_def_name(text, true, binary));
    if (skip(&text, "__pyx_pf_")) return named(COMPILED_FUNCTION, STAGE_DEF, cython_def_name(text, false, binary));
    if (skip(&text, "__pyx_f_")) return named(COMPILED_FUNCTION, STAGE_CDEF, cython_cdef_name(text));
    if (skip(&text, "__pyx_gb_")) return named(COMPILED_GENERATOR, STAGE_DEF, cython_generator_scope(text));
    if (skip(&text, "__pyx_pymod_exec_")) return named(COMPILED_FUNCTION, STAGE_DEF, alloc_printf("%s.<module>", text));
    return (struct compiled_symbol){0};
}

/* Three underscores are a dot. A longer run is taken to start the next name only if the binary has that name. */
static struct compiled_symbol decode_mypyc(const char *text, enum compiled_stage stage, struct compiled_binary binary)
{
    if (strstr(text, "___3_") || strstr(text, "__mypyc_")) return (struct compiled_symbol){0};
    AUTO_FREE char *name = alloc_string(text);
    replace_all(name, "___", '.');
    for (const char *part = name; (part = strstr(part, "._")); part++) {
        AUTO_FREE char *bare = alloc_printf("%.*s", (int)strcspn(part + 1, "."), part + 1);
        if (!binary.holds(binary.context, bare)) return (struct compiled_symbol){0};
    }
    bool has_empty_part = *name == '.' || strstr(name, "..") || text_ends_with(name, ".");
    return named(COMPILED_FUNCTION, stage, has_empty_part || !*name ? NULL : TAKE(name));
}

/* One dollar sign is a dot. Two begin the code of any other character that C forbids in a name. */
static struct compiled_symbol nuitka_function(const char *module, size_t module_length, const char *name)
{
    AUTO_FREE char *path = alloc_printf("%.*s", (int)module_length, module);
    if (!*name || strchr(name, '$')) return (struct compiled_symbol){0};
    struct compiled_symbol symbol = named(COMPILED_NUITKA, STAGE_DEF, alloc_string(name));
    if (strcmp(path, "__main__") == 0 || strstr(path, "$$")) return symbol;
    replace_all(path, "$", '/');
    symbol.file = alloc_printf("%s.py", path);
    return symbol;
}

/* MODULE$$$KIND__NUMBER_NAME, with one such part for each level of nesting. */
static struct compiled_symbol decode_nuitka(const char *text)
{
    bool is_generator = !skip(&text, "impl_");
    const char *first = strstr(text, "$$$"), *last = first;
    for (const char *next; (next = strstr(last + 1, "$$$"));) last = next;
    if (text_starts_with(last, "$$$helper_function")) return (struct compiled_symbol){.kind = COMPILED_SUPPORT};

    if (is_generator && (text_starts_with(last, "$$$function") || text_starts_with(text, "MAKE_")))
        return (struct compiled_symbol){0};

    const char *name = strstr(last, "__");
    if (!name || !isdigit((unsigned char)name[2])) return (struct compiled_symbol){0};
    name += 2 + strspn(name + 2, DIGITS);
    if (!skip(&name, "_") || (is_generator && !text_ends_with(name, "_context"))) return (struct compiled_symbol){0};
    AUTO_FREE char *bare = alloc_printf("%.*s", (int)(strlen(name) - (is_generator ? strlen("_context") : 0)), name);
    if (text_starts_with(last, "$$$genexpr"))
        name = "<genexpr>";
    else
        name = strcmp(bare, "lambda") == 0 ? "<lambda>" : bare;
    return nuitka_function(text, (size_t)(first - text), name);
}

static bool is_support(const char *symbol, struct compiled_binary binary)
{
    static const char *const prefixes[] = {
        "__Pyx_",         "__pyx_Fused",        "__pyx_array_", "__pyx_convert_", "__pyx_memoryview_",
        "__pyx_memview_", "__pyx_pymod_create", "CPy_",         "CPyArg_",        "CPyBytes_",
        "CPyDict_",       "CPyDunder_",         "CPyFloat_",    "CPyGen_",        "CPyIter_",
        "CPyList_",       "CPyLong_",           "CPyObject_",   "CPySequence",    "CPySet_",
        "CPyStr_",        "CPyTagged_",         "f2py_rout_",   "f2pywrap",       NULL};
    return text_starts_with_any(symbol, prefixes) ||
           (strcmp(symbol, "fortran_call") == 0 && binary.holds(binary.context, "this fortran object is not callable"));
}

static struct compiled_symbol decode_function(const char *text, struct compiled_binary binary)
{
    if (skip(&text, "CPyPy_")) return decode_mypyc(text, STAGE_WRAPPER, binary);
    if (skip(&text, "CPyDef_")) return decode_mypyc(text, STAGE_DEF, binary);
    if (strstr(text, "$$$")) return decode_nuitka(text);
    if ((skip(&text, "module_code_") || skip(&text, "modulecode_")) && binary.holds(binary.context, "compiled_frame"))
        return nuitka_function(text, strlen(text), "<module>");
    return decode_cython(without_variant(text), binary);
}

struct compiled_symbol compiled_symbol_decode(const char *symbol, struct compiled_binary binary)
{
    static const char *const slots[] = {"__pyx_getprop_", "__pyx_setprop_",       "__pyx_tp_", "__pyx_sq_", "__pyx_mp_",
                                        "__pyx_nb_",      "__pyx_specialmethod_", NULL};
    if (is_support(symbol, binary)) return (struct compiled_symbol){.kind = COMPILED_SUPPORT};
    if (text_starts_with_any(symbol, slots)) return (struct compiled_symbol){.kind = COMPILED_SLOT};

    /* An OpenMP region or a stub of the PLT keeps its suffix. */
    size_t length = strcspn(symbol, ".@");
    if (length > LONGEST_SYMBOL) return (struct compiled_symbol){0};
    AUTO_FREE char *function = alloc_printf("%.*s", (int)length, symbol);
    struct compiled_symbol decoded = decode_function(function, binary);
    if (decoded.name && symbol[length])
        free(EXCHANGE(decoded.name, alloc_printf("%s%s", decoded.name, symbol + length)));
    return decoded;
}
