#include "binary/elf/debug_file.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "util/alloc.h"
#include "util/text.h"

#define DEBUG_ROOT "/usr/lib/debug"

enum {
    LONGEST_BUILD_ID = 64
};

/* The target could offer a sparse file of any size. */
static const off_t largest_checksummed_file = INT64_C(1) << 32;

/* What a debug file must match: the build id, or if that is NULL, the checksum. */
struct identity {
    const uint8_t *id;
    size_t id_size;
    uint32_t crc;
};

static uint32_t checksum(int fd)
{
    uint8_t buffer[64 * 1024];
    uLong crc = 0;
    ssize_t got;
    for (off_t offset = 0; (got = pread(fd, buffer, sizeof buffer, offset)) > 0; offset += got)
        crc = crc32(crc, buffer, (uInt)got);
    return (uint32_t)crc;
}

static struct identity build_id(struct binary *file)
{
    const void *id = NULL;
    Elf *elf = elf_file_libelf(file);
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    return size > 0 ? (struct identity){.id = id, .id_size = (size_t)size} : (struct identity){0};
}

static bool has_identity(struct binary *file, struct identity wanted)
{
    if (!wanted.id) return file->status.st_size <= largest_checksummed_file && checksum(file->fd) == wanted.crc;
    struct identity found = build_id(file);
    return found.id && found.id_size == wanted.id_size && memcmp(found.id, wanted.id, wanted.id_size) == 0;
}

static struct binary *open_matching(const struct process_root *root, const char *path, struct identity wanted)
{
    struct binary *file = elf_file_adopt(process_root_open(root, path), root, path);
    if (file && has_identity(file, wanted)) return file;
    elf_file_close(file);
    return NULL;
}

static struct binary *open_by_build_id(const struct process_root *root, struct identity wanted)
{
    if (wanted.id_size < 2 || wanted.id_size > LONGEST_BUILD_ID) return NULL;
    char hex[2 * LONGEST_BUILD_ID + 1];
    for (size_t i = 0; i < wanted.id_size; i++) snprintf(hex + 2 * i, 3, "%02x", wanted.id[i]);
    AUTO_FREE char *path = alloc_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", hex, hex + 2);
    return open_matching(root, path, wanted);
}

/* Looks for `name` in `file`'s folder, with `before` and `after` put around the folder's path. */
static struct binary *open_near(const struct binary *file, const char *before, const char *after, const char *name,
                                struct identity wanted)
{
    const char *inner = process_root_inner_path(&file->root, file->path);
    if (!inner) inner = file->path; /* a debug file's path is already relative to the target's root */
    int folder_length = (int)(text_base_name(inner) - inner);
    AUTO_FREE char *path = alloc_printf("%s%.*s%s%s", before, folder_length, inner, after, name);
    return folder_length ? open_matching(&file->root, path, wanted) : NULL;
}

static struct binary *open_by_link(struct binary *file)
{
    struct identity wanted = {0};
    const char *name = dwelf_elf_gnu_debuglink(elf_file_libelf(file), &wanted.crc);
    if (!name || strchr(name, '/')) return NULL;
    struct binary *found = open_near(file, "", "", name, wanted);
    if (!found) found = open_near(file, "", ".debug/", name, wanted);
    return found ? found : open_near(file, DEBUG_ROOT, "", name, wanted);
}

struct binary *debug_file_of(struct binary *file)
{
    if (EXCHANGE(file->debug_sought, true)) return file->debug;
    binary_remember_process(file);
    file->debug = open_by_build_id(&file->root, build_id(file));
    if (!file->debug) file->debug = open_by_link(file);
    return file->debug;
}

struct binary *debug_file_open_shared(const struct binary *file, const char *name, const void *id, size_t id_size)
{
    struct identity wanted = {.id = id, .id_size = id_size};
    struct binary *found = open_by_build_id(&file->root, wanted);
    if (found) return found;
    return name[0] == '/' ? open_matching(&file->root, name, wanted) : open_near(file, "", "", name, wanted);
}

static bool has_section(struct binary *file, const char *name)
{
    struct address_range unused;
    return binary_section(file, name, &unused) ||
           (debug_file_of(file) && binary_section(debug_file_of(file), name, &unused));
}

enum binary_detail binary_detail(struct binary *file)
{
    struct address_range unused;
    if (!binary_section(file, ".text", &unused)) return BINARY_REBUILT;
    if (has_section(file, ".debug_info") || has_section(file, ".zdebug_info")) return BINARY_LINES;
    return has_section(file, ".symtab") ? BINARY_SYMBOLS : BINARY_EXPORTS;
}
