#include <string.h>

#include "binary/elf/debug_file.h"
#include "tools/doctor/finding.h"
#include "tools/doctor/system.h"
#include "util/alloc.h"
#include "util/text.h"

enum lack {
    LACKS_FILE,
    LACKS_SYMBOLS,
    LACKS_LINES,
    LACKS_NOTHING,
};

enum origin {
    ORIGIN_DISTRIBUTION,
    ORIGIN_PACKAGE,
    ORIGIN_OTHER,
};

struct library {
    const char *path;
    enum lack lack;
    enum origin origin;
};

typedef VEC(struct library) library_list;

static const char *const consequences[] = {
    [LACKS_FILE] = "deleted, replaced or unreadable, so only exported functions are named",
    [LACKS_SYMBOLS] = "no symbols, so only exported functions are named",
    [LACKS_LINES] = "no debug information, so functions are named without lines or inlined calls",
};

static const char *const advice[] = {
    [ORIGIN_DISTRIBUTION] = "install the debug packages (-dbgsym or -dbg with apt, or dnf debuginfo-install)",
    [ORIGIN_PACKAGE] = "rebuild the Python packages (CFLAGS=-g pip install --force-reinstall --no-binary NAME NAME)",
    [ORIGIN_OTHER] = "build with -g, and do not strip",
};

static bool has_section(struct elf_file *file, const char *name)
{
    struct address_range unused;
    return elf_file_section(file, name, &unused) ||
           (debug_file_of(file) && elf_file_section(debug_file_of(file), name, &unused));
}

static enum lack lack_of(struct elf_file *file)
{
    struct address_range unused;
    if (!elf_file_section(file, ".text", &unused)) return LACKS_FILE; /* what is rebuilt from memory has no sections */
    if (has_section(file, ".debug_info") || has_section(file, ".zdebug_info")) return LACKS_NOTHING;
    return has_section(file, ".symtab") ? LACKS_LINES : LACKS_SYMBOLS;
}

static enum origin origin_of(const char *path)
{
    static const char *const system_folders[] = {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib", "/bin/", NULL};
    if (text_starts_with_any(path, system_folders)) return ORIGIN_DISTRIBUTION;
    return strstr(path, "/site-packages/") || strstr(path, "/dist-packages/") ? ORIGIN_PACKAGE : ORIGIN_OTHER;
}

static void add_libraries(library_list *libraries, struct map *seen, const struct target *target)
{
    VEC_EACH (mapping, &target->maps.mappings) {
        uint64_t key = map_hash(mapping->path, strlen(mapping->path), mapping->inode);
        if (!mapping->executable || !mapping->inode || map_get(seen, key)) continue;
        map_put(seen, key, true);
        struct elf_file *file = elf_file_open(target->pid, mapping);
        if (!file) continue;
        enum lack lack = lack_of(file);
        elf_file_close(file);
        VEC_PUSH(libraries,
                 (struct library){mapping->path, lack, lack == LACKS_FILE ? ORIGIN_OTHER : origin_of(mapping->path)});
    }
}

/* Groups the libraries that get the same advice. */
static int compare_libraries(const void *first, const void *second)
{
    const struct library *a = first, *b = second;
    if (a->lack != b->lack) return a->lack < b->lack ? -1 : 1;
    if (a->origin != b->origin) return a->origin < b->origin ? -1 : 1;
    return strcmp(a->path, b->path);
}

static void print_libraries(FILE *out, const library_list *libraries)
{
    size_t complete = 0;
    const struct library *previous = NULL;
    VEC_EACH (library, libraries) {
        if (library->lack == LACKS_NOTHING) {
            complete++;
            continue;
        }
        if (!previous || previous->lack != library->lack || previous->origin != library->origin)
            finding_print(out, FINDING_LIMIT, "%s; %s:", consequences[library->lack],
                          library->lack == LACKS_FILE ? "run pyprof as root, or restart the process"
                                                      : advice[library->origin]);
        finding_print(out, FINDING_DETAIL, "%s", library->path);
        previous = library;
    }
    finding_print(out, FINDING_OK, "files with debug information: %zu of %zu", complete, libraries->count);
}

void system_examine_libraries(FILE *out, const struct process_tree *tree)
{
    library_list libraries = {0};
    CLEANUP(map_deinit) struct map seen = {0};
    VEC_EACH (target, &tree->targets)
        if ((*target)->runtimes.count) add_libraries(&libraries, &seen, *target);
    if (libraries.count) qsort(libraries.items, libraries.count, sizeof(struct library), compare_libraries);
    finding_print(out, FINDING_HEADING, "Native frames (Python frames need none of this)");
    print_libraries(out, &libraries);
    VEC_FREE(&libraries);
}
