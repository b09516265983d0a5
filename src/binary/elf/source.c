/* What DWARF says about an address: its functions, with their names and lines. */
#include <dwarf.h>
#include <string.h>

#include "binary/elf/debug_info.h"
#include "binary/symbol_name.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    MOST_REFERENCES = 16
};

/* Moves a heap string into the arena. */
static const char *keep(struct arena *strings, char *string)
{
    AUTO_FREE char *owned = string;
    return owned ? arena_copy(strings, owned, strlen(owned)) : NULL;
}

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool number_attribute(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), number) == 0;
}

static int32_t line_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Word line;
    return number_attribute(die, name, &line) && line <= INT32_MAX ? (int32_t)line : 0;
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Attribute link;
    for (int step = 0; step < MOST_REFERENCES; step++) {
        if (!dwarf_attr(&die, DW_AT_abstract_origin, &link) && !dwarf_attr(&die, DW_AT_specification, &link)) break;
        Dwarf_Die next;
        if (!dwarf_formref_die(&link, &next)) break;
        die = next;
    }
    return die;
}

static bool is_plain_c(Dwarf_Die *die)
{
    Dwarf_Die unit;
    int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 || language == DW_LANG_C11;
}

/* Fortran's symbols add an underscore, number a contained procedure, and call any program MAIN__. */
static bool has_better_name(Dwarf_Die *unit, const char *symbol)
{
    int language = dwarf_srclang(unit);
    bool is_fortran = language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 || language == DW_LANG_Fortran95 ||
                      language == DW_LANG_Fortran03 || language == DW_LANG_Fortran08;
    return is_fortran && !strstr(symbol, "::") && !strstr(symbol, "._omp_fn");
}

/* GCC gives no mangled name to a function with internal linkage. */
static char *qualified_name(struct debug_info *info, Dwarf_Die *function, const char *name)
{
    char *qualified = alloc_string(name);
    Dwarf_Die declaration = declaration_of(*function);
    if (is_plain_c(&declaration)) return qualified;
    for (struct scope *scope = debug_info_parent(info, &declaration); scope; scope = scope->parent) {
        const char *outer = string_attribute(&scope->die, DW_AT_name);
        if (!outer) outer = dwarf_tag(&scope->die) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
        free(EXCHANGE(qualified, alloc_printf("%s::%s", outer, qualified)));
    }
    return qualified;
}

/* On the heap, or NULL. */
static char *function_name(struct debug_info *info, Dwarf_Die *function)
{
    const char *linked = string_attribute(function, DW_AT_linkage_name);
    if (!linked) linked = string_attribute(function, DW_AT_MIPS_linkage_name);
    /* An unmangled one is an assembler alias, such as glibc's __GI_ names. */
    if (linked && linked[0] == '_' && (linked[1] == 'Z' || linked[1] == 'R')) return symbol_name_readable(linked);
    const char *name = string_attribute(function, DW_AT_name);
    return name ? qualified_name(info, function, name) : NULL;
}

struct position {
    const char *file;
    int32_t line;
};

static struct position position_at(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line;
    return dwarf_lineno(row, &line) == 0 ? (struct position){dwarf_linesrc(row, NULL, NULL), line}
                                         : (struct position){0};
}

static struct position position_of_call(Dwarf_Die *unit, Dwarf_Die *call)
{
    Dwarf_Files *files;
    Dwarf_Word file;
    if (!number_attribute(call, DW_AT_call_file, &file) || dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return (struct position){0};
    return (struct position){dwarf_filesrc(files, file, NULL, NULL), line_attribute(call, DW_AT_call_line)};
}

static struct native_function function_at(Dwarf_Die *unit, struct position position, struct arena *strings)
{
    const char *folder = string_attribute(unit, DW_AT_comp_dir), *file = position.file;
    if (file && file[0] != '/' && folder && folder[0] == '/') file = keep(strings, alloc_printf("%s/%s", folder, file));
    return (struct native_function){.file = file, .line = position.line};
}

/* The scope that an inlined call lies in; NULL for a function that is not inlined. */
static struct scope *caller_of(struct scope *scope)
{
    return dwarf_tag(&scope->die) == DW_TAG_inlined_subroutine ? scope->parent : NULL;
}

size_t binary_functions_at(struct binary *file, uint64_t address, const char *symbol, struct arena *strings,
                           struct native_function *functions, size_t capacity)
{
    struct debug_info *info = debug_info_of(file);
    Dwarf_Die unit;
    functions[0] = (struct native_function){.name = symbol};
    if (!debug_info_unit(info, address, &unit)) return symbol != NULL;
    struct position position = position_at(&unit, address);
    struct scope *innermost = debug_info_scope(info, &unit, address);
    if (!innermost) functions[0] = function_at(&unit, position, strings);

    bool by_symbol = symbol && !has_better_name(&unit, symbol);
    size_t count = 0;
    for (struct scope *scope = innermost; scope; scope = caller_of(scope)) count++;
    size_t depth = count;
    for (struct scope *scope = innermost; scope; scope = caller_of(scope)) {
        if (--depth < capacity) {
            functions[depth] = function_at(&unit, position, strings);
            functions[depth].first_line = line_attribute(&scope->die, DW_AT_decl_line);
            if (depth || !by_symbol) functions[depth].name = keep(strings, function_name(info, &scope->die));
            if (depth && !functions[depth].name) count = depth;
        }
        position = position_of_call(&unit, &scope->die);
    }
    if (!functions[0].name) functions[0].name = symbol;
    return functions[0].name ? MAX(1, MIN(count, capacity)) : 0;
}
