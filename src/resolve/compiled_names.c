#include "resolve/compiled_names.h"

#include <string.h>

#include "binary/module_names.h"
#include "resolve/compiled_symbol.h"
#include "unwind/site.h"
#include "util/alloc.h"
#include "util/text.h"

#define AUTO_SYMBOL CLEANUP(compiled_symbol_deinit) struct compiled_symbol

enum {
    VERDICT_NUITKA = 1,
    VERDICT_OTHER
};

void compiled_names_deinit(struct compiled_names *names)
{
    cython_sources_deinit(&names->cython);
    map_deinit(&names->nuitka_verdicts);
}

bool compiled_names_is_nuitka(struct compiled_names *names, struct module *module)
{
    uintptr_t verdict = map_get(&names->nuitka_verdicts, (uintptr_t)module);
    if (verdict) return verdict == VERDICT_NUITKA;
    /* The first test spares reading the constants of every large library. */
    bool is_nuitka = module_links_to(module, "PyFrame_Type") && module_holds_string(module, "compiled_frame") &&
                     module_holds_string(module, "compiled_cell");
    map_put(&names->nuitka_verdicts, (uintptr_t)module, is_nuitka ? VERDICT_NUITKA : VERDICT_OTHER);
    return is_nuitka;
}

static bool holds(void *module, const char *string)
{
    return module_holds_string(module, string);
}

static struct compiled_symbol decode(struct module *module, const char *symbol)
{
    return symbol ? compiled_symbol_decode(symbol, (struct compiled_binary){holds, module})
                  : (struct compiled_symbol){0};
}

static struct compiled_symbol decode_callee(struct site *site)
{
    uint64_t target = site_facts(site)->call.target;
    AUTO_FREE char *symbol = target ? module_linked_name(site->module, target) : NULL;
    return decode(site->module, symbol);
}

static bool wraps(const struct compiled_symbol *outer, const struct compiled_symbol *inner)
{
    if (inner->kind != COMPILED_FUNCTION) return false;
    return outer->kind == COMPILED_SLOT ||
           (outer->kind == COMPILED_FUNCTION && outer->stage < inner->stage && strcmp(outer->name, inner->name) == 0);
}

/* Python.h has many small functions, which belong to the line that uses them. */
static bool is_inlined_api(const char *name)
{
    static const char *const prefixes[] = {"Py", "_Py", NULL};
    return text_starts_with_any(name, prefixes);
}

/* Moves the functions that are shown to the front. */
static size_t drop_support_code(struct site *site, struct native_function *functions, size_t count)
{
    size_t kept = 0;
    bool in_support = false;
    for (size_t i = 0; i < count; i++) {
        AUTO_SYMBOL symbol = decode(site->module, functions[i].name);
        AUTO_SYMBOL inner = i + 1 < count ? decode(site->module, functions[i + 1].name) : decode_callee(site);
        if (symbol.kind == COMPILED_NOT && !text_starts_with(functions[i].name, "__pyx_"))
            in_support |= is_inlined_api(functions[i].name);
        else
            in_support = symbol.kind == COMPILED_SUPPORT;
        if (!in_support && !wraps(&symbol, &inner)) functions[kept++] = functions[i];
    }
    return kept;
}

enum compiled_site compiled_names_classify(struct compiled_names *names, struct site *site)
{
    const char *name = module_symbol(site->module, site->address);
    AUTO_SYMBOL symbol = decode(site->module, name);
    if (symbol.kind == COMPILED_NUITKA) return SITE_NUITKA_FUNCTION;
    if (symbol.kind == COMPILED_SUPPORT) return SITE_SUPPORT;
    if (symbol.kind == COMPILED_NOT && !(name && text_starts_with(name, "__pyx_")))
        return compiled_names_is_nuitka(names, site->module) ? SITE_SUPPORT : SITE_NOT_COMPILED;

    AUTO_SYMBOL callee = decode_callee(site);
    if (!wraps(&symbol, &callee)) return SITE_FUNCTION;
    struct native_function functions[MODULE_MOST_INLINED];
    size_t count = module_functions(site->module, site->address, functions, ARRAY_LENGTH(functions));
    return drop_support_code(site, functions, count) ? SITE_FUNCTION : SITE_SUPPORT;
}

static void rewrite(struct compiled_names *names, struct profile *profile, struct module *module,
                    struct native_function *function)
{
    AUTO_SYMBOL symbol = decode(module, function->name);
    if (symbol.kind == COMPILED_NUITKA) {
        *function = (struct native_function){.name = profile_string(profile, symbol.name),
                                             .file = symbol.file ? profile_string(profile, symbol.file) : NULL};
        return;
    }
    const char *own_name = cython_sources_translate(&names->cython, module, function);
    if (symbol.kind == COMPILED_FUNCTION) function->name = profile_string(profile, symbol.name);
    if (symbol.kind == COMPILED_GENERATOR && own_name) {
        AUTO_FREE char *name = alloc_printf("%s.%s", symbol.name, own_name);
        function->name = profile_string(profile, name);
    }
}

size_t compiled_names_rewrite(struct compiled_names *names, struct profile *profile, struct site *site,
                              struct native_function *functions, size_t count)
{
    AUTO_SYMBOL physical = decode(site->module, functions[0].name);
    count = physical.kind == COMPILED_NUITKA ? 1 : drop_support_code(site, functions, count);
    for (size_t i = 0; i < count; i++) rewrite(names, profile, site->module, &functions[i]);
    return count;
}
