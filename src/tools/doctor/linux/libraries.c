#include <string.h>

#include "binary/binary.h"
#include "tools/doctor/doctor.h"
#include "tools/doctor/finding.h"
#include "util/alloc.h"
#include "util/text.h"

enum origin {
    ORIGIN_DISTRIBUTION,
    ORIGIN_PACKAGE,
    ORIGIN_OTHER,
};

struct library {
    const char *path;
    enum binary_detail detail;
    enum origin origin;
};

typedef VEC(struct library) library_list;

static const char *const consequences[] = {
    [BINARY_REBUILT] = "deleted, replaced or unreadable, so only exported functions are named",
    [BINARY_EXPORTS] = "no symbols, so only exported functions are named",
    [BINARY_SYMBOLS] = "no debug information, so functions are named without lines or inlined calls",
};

static const char *const advice[] = {
    [ORIGIN_DISTRIBUTION] = "install the debug packages (-dbgsym or -dbg with apt, or dnf debuginfo-install)",
    [ORIGIN_PACKAGE] = "rebuild the Python packages (CFLAGS=-g pip install --force-reinstall --no-binary NAME NAME)",
    [ORIGIN_OTHER] = "build with -g, and do not strip",
};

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
        struct binary *file = binary_open(target->pid, mapping);
        if (!file) continue;
        enum binary_detail detail = binary_detail(file);
        binary_close(file);
        VEC_PUSH(libraries, (struct library){mapping->path, detail,
                                             detail == BINARY_REBUILT ? ORIGIN_OTHER : origin_of(mapping->path)});
    }
}

/* Groups the libraries that get the same advice. */
static int compare_libraries(const void *first, const void *second)
{
    const struct library *a = first, *b = second;
    if (a->detail != b->detail) return COMPARE(a->detail, b->detail);
    if (a->origin != b->origin) return COMPARE(a->origin, b->origin);
    return strcmp(a->path, b->path);
}

static void print_libraries(FILE *out, const library_list *libraries)
{
    size_t complete = 0;
    const struct library *previous = NULL;
    VEC_EACH (library, libraries) {
        if (library->detail == BINARY_LINES) {
            complete++;
            continue;
        }
        if (!previous || previous->detail != library->detail || previous->origin != library->origin)
            finding_print(out, FINDING_LIMIT, "%s; %s:", consequences[library->detail],
                          library->detail == BINARY_REBUILT ? "run pyprof as root, or restart the process"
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
