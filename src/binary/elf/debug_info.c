#include "binary/elf/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <string.h>

#include "binary/elf/debug_file.h"
#include "binary/range_index.h"
#include "util/alloc.h"
#include "util/map.h"

enum {
    DEEPEST_NESTING = 256
};

/* What one pass over a unit finds. */
struct unit_index {
    VEC(struct scope *) code_scopes; /* each after those that enclose it */
    struct range_index code;
    struct map parents; /* from a function's DIE */
};

struct debug_info {
    Dwarf *dwarf, *shared_dwarf;
    struct binary *shared_file;
    bool units_listed;
    VEC(Dwarf_Die) units;
    struct range_index unit_ranges;
    struct map unit_indexes; /* from a Dwarf_CU */
    struct arena scopes;
};

static bool holds_strings(const char *section)
{
    return strstr(section, "debug_info") || strstr(section, "debug_line_str") ||
           (strstr(section, "debug_str") && !strstr(section, "debug_str_offsets"));
}

/* libdw does not check that the last string of a section is terminated. The buffers are our own copies. */
static void terminate_strings(Elf *elf)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0) return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        const char *name = header ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (!name || !holds_strings(name)) continue;
        Elf_Data *data = elf_getdata(section, NULL);
        if (data && data->d_buf && data->d_size) ((char *)data->d_buf)[data->d_size - 1] = '\0';
    }
}

static Dwarf *begin_dwarf(struct binary *file)
{
    Elf *elf = file ? elf_file_libelf(file) : NULL;
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (dwarf) terminate_strings(elf);
    return dwarf;
}

/* False if the DWARF needs a shared file that is missing. libdw would then open the path itself, unchecked. */
static bool attach_shared_file(struct debug_info *info, const struct binary *file)
{
    const char *name;
    const void *id;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(info->dwarf, &name, &id);
    if (id_size <= 0) return true;
    info->shared_file = debug_file_open_shared(file, name, id, (size_t)id_size);
    info->shared_dwarf = begin_dwarf(info->shared_file);
    if (!info->shared_dwarf || dwelf_dwarf_gnu_debugaltlink(info->shared_dwarf, &name, &id) > 0) return false;
    dwarf_setalt(info->dwarf, info->shared_dwarf);
    return true;
}

struct debug_info *debug_info_of(struct binary *file)
{
    if (file->debug_info) return file->debug_info;
    struct debug_info *info = file->debug_info = alloc_zeroed(1, sizeof *info);
    uint64_t revision = binary_revision(file);
    struct address_range section;
    struct binary *holder =
        !binary_section(file, ".debug_info", &section) && debug_file_of(file) ? debug_file_of(file) : file;
    info->dwarf = begin_dwarf(holder);
    /* A library that has been unloaded can be overwritten while its last samples are still being named. */
    if (info->dwarf && (!attach_shared_file(info, holder) || !revision || binary_revision(file) != revision))
        dwarf_end(TAKE(info->dwarf));
    return info;
}

void debug_info_destroy(struct debug_info *info)
{
    if (!info) return;
    MAP_EACH (slot, &info->unit_indexes) {
        struct unit_index *index = slot->pointer;
        VEC_FREE(&index->code_scopes);
        range_index_deinit(&index->code);
        map_deinit(&index->parents);
        free(index);
    }
    map_deinit(&info->unit_indexes);
    range_index_deinit(&info->unit_ranges);
    VEC_FREE(&info->units);
    arena_deinit(&info->scopes);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared_dwarf);
    elf_file_close(info->shared_file);
    free(info);
}

Dwarf_CFI *debug_info_cfi(struct debug_info *info)
{
    return dwarf_getcfi(info->dwarf);
}

/* Returns whether the DIE has any code. What the linker discarded is left at address 0 or 1. */
static bool add_ranges(struct range_index *index, Dwarf_Die *die, size_t number)
{
    size_t before = index->ranges.count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start > 1 && start < end) range_index_add(index, (struct address_range){start, end}, number);
    return index->ranges.count > before;
}

/* Reads the ranges from the units themselves, since clang and rustc write no .debug_aranges. */
static void list_units(struct debug_info *info)
{
    Dwarf_Die die;
    uint8_t type;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(info->dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;)
        if ((type == DW_UT_compile || type == DW_UT_skeleton) &&
            add_ranges(&info->unit_ranges, &die, info->units.count))
            VEC_PUSH(&info->units, die);
    range_index_sort(&info->unit_ranges);
}

bool debug_info_unit(struct debug_info *info, uint64_t address, Dwarf_Die *unit)
{
    if (info->dwarf && !EXCHANGE(info->units_listed, true)) list_units(info);
    size_t number;
    if (!range_index_find(&info->unit_ranges, address, &number)) return false;
    *unit = info->units.items[number];
    return true;
}

struct unit_pass {
    struct unit_index *index;
    struct arena *scopes;
    const void *last_die; /* corrupt sibling links must not make the pass go over DIEs again */
};

static struct scope *create_scope(struct unit_pass *pass, const Dwarf_Die *die, struct scope *parent)
{
    struct scope *scope = arena_alloc(pass->scopes, sizeof *scope);
    *scope = (struct scope){*die, parent};
    return scope;
}

/* NULL if the DIE has no code. */
static struct scope *add_code_scope(struct unit_pass *pass, Dwarf_Die *die, struct scope *parent)
{
    struct unit_index *index = pass->index;
    if (!add_ranges(&index->code, die, index->code_scopes.count)) return NULL;
    VEC_PUSH(&index->code_scopes, create_scope(pass, die, parent));
    return VEC_LAST(&index->code_scopes);
}

/* `in_code` says that the enclosing function has code: the calls in a discarded one have misleading addresses. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static void index_children(struct unit_pass *pass, Dwarf_Die *die, struct scope *parent, bool in_code, int depth)
{
    Dwarf_Die child;
    if (depth > DEEPEST_NESTING || dwarf_child(die, &child) != 0) return;
    do {
        if (child.addr <= EXCHANGE(pass->last_die, child.addr)) return;
        struct scope *scope = NULL;
        switch (dwarf_tag(&child)) {
        case DW_TAG_subprogram:
            if (parent) map_put_pointer(&pass->index->parents, (uintptr_t)child.addr, parent);
            scope = add_code_scope(pass, &child, parent);
            index_children(pass, &child, scope ? scope : create_scope(pass, &child, parent), scope != NULL, depth + 1);
            break;
        case DW_TAG_inlined_subroutine:
            if (in_code && (scope = add_code_scope(pass, &child, parent)))
                index_children(pass, &child, scope, true, depth + 1);
            break;
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
            index_children(pass, &child, create_scope(pass, &child, parent), false, depth + 1);
            break;
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block: index_children(pass, &child, parent, in_code, depth + 1); break;
        default: break;
        }
    } while (dwarf_siblingof(&child, &child) == 0);
}

static const struct unit_index *index_of(struct debug_info *info, Dwarf_Die *unit)
{
    struct unit_index *index = map_get_pointer(&info->unit_indexes, (uintptr_t)unit->cu);
    if (index) return index;
    index = alloc_zeroed(1, sizeof *index);
    index_children(&(struct unit_pass){.index = index, .scopes = &info->scopes}, unit, NULL, false, 0);
    range_index_sort(&index->code);
    map_put_pointer(&info->unit_indexes, (uintptr_t)unit->cu, index);
    return index;
}

struct scope *debug_info_scope(struct debug_info *info, Dwarf_Die *unit, uint64_t address)
{
    const struct unit_index *index = index_of(info, unit);
    size_t number;
    return range_index_find(&index->code, address, &number) ? index->code_scopes.items[number] : NULL;
}

struct scope *debug_info_parent(struct debug_info *info, Dwarf_Die *function)
{
    Dwarf_Die unit;
    if (!dwarf_diecu(function, &unit, NULL, NULL)) return NULL;
    return map_get_pointer(&index_of(info, &unit)->parents, (uintptr_t)function->addr);
}
