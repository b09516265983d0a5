#include "resolve/python_names.h"

#include <string.h>

#include "cpython/code.h"
#include "cpython/frames.h"
#include "cpython/lines.h"
#include "platform/process_root.h"
#include "util/alloc.h"
#include "util/text.h"

enum {
    LARGE_TABLE = 4 << 10,
    ROOM_FOR_LARGE_TABLES = 16 << 20
};

struct code {
    uint32_t number;
    const char *name, *path; /* the path is the target's own bytes */
    struct line_table lines;
};

void python_names_deinit(struct python_names *names)
{
    arena_deinit(&names->copies);
    map_deinit(&names->codes);
    map_deinit(&names->frames);
    map_deinit(&names->short_files);
}

/* Large tables share a limit: a corrupt length turns megabytes of the target's heap into a new table at each sample. */
static struct line_table keep_lines(struct python_names *names, const struct code_header *header, const void *bytes)
{
    size_t size = header->lines_size;
    if (size > LARGE_TABLE) {
        if (names->large_tables + size > ROOM_FOR_LARGE_TABLES) /* in this format, no entry means no line */
            return (struct line_table){.first_line = header->first_line, .format = LINES_RANGES};
        names->large_tables += size;
    }
    return (struct line_table){arena_copy(&names->copies, bytes, size), size, header->first_line, header->line_format};
}

void python_names_add(struct python_names *names, const struct record *record)
{
    if (map_get(&names->codes, record->body[0])) return; /* each sender sends it once */
    const struct code_header *header = (const struct code_header *)(record->body + 1);
    const char *name = (const char *)(header + 1), *path = name + header->name_size;
    struct code *code = arena_alloc(&names->copies, sizeof *code);
    *code = (struct code){
        .number = (uint32_t)names->codes.count,
        .name = profile_text(names->profile, name, header->name_size),
        .path = arena_copy(&names->copies, path, header->file_size),
        .lines = keep_lines(names, header, path + header->file_size),
    };
    map_put_pointer(&names->codes, record->body[0], code);
}

/* Keeps the base name, and each enclosing folder that is a package. */
static const char *shorten(process_id pid, const char *path)
{
    if (*path == '<') return path;
    const char *relative = path + strspn(path, "/");
    for (const char *slash = strrchr(relative, '/'); slash;
         slash = memrchr(relative, '/', (size_t)(slash - relative))) {
        AUTO_FREE char *marker = alloc_printf("%.*s/__init__.py", (int)(slash - path), path);
        if (!process_root_has_file(pid, marker)) return slash + 1;
    }
    return relative;
}

static const char *short_file(struct python_names *names, process_id pid, const char *path)
{
    uint64_t key = (uintptr_t)profile_string(names->profile, path);
    const char *known = map_get_pointer(&names->short_files, key);
    if (known) return known;
    const char *shortened = profile_string(names->profile, shorten(pid, path));
    map_put(&names->short_files, key, (uintptr_t)shortened);
    return shortened;
}

uint32_t python_names_intern(struct python_names *names, process_id pid, struct frame frame)
{
    frame.short_file = short_file(names, pid, frame.file);
    frame.kind = FRAME_PYTHON;
    return profile_frame(names->profile, &frame);
}

bool python_names_frame(struct python_names *names, process_id pid, const struct snapshot_entry *entry, uint32_t *frame)
{
    const struct code *code = map_get_pointer(&names->codes, entry->value);
    if (!code) return false;
    bool is_compiled = entry->kind == ENTRY_COMPILED_FRAME;
    int32_t instruction = entry->instruction & ~frame_jit_bits(entry);
    uint64_t key = ((uint64_t)code->number << 1 | is_compiled) << 32 | (uint32_t)instruction;
    uintptr_t number = map_get(&names->frames, key);
    if (!number) {
        /* Nuitka names a module's code `<module NAME>`. */
        struct frame named = {.name = is_compiled && text_starts_with(code->name, "<module ") ? "<module>" : code->name,
                              .file = code->path,
                              .line = is_compiled ? instruction : line_table_find(&code->lines, instruction),
                              .first_line = code->lines.first_line};
        number = python_names_intern(names, pid, named) + 1;
        map_put(&names->frames, key, number);
    }
    *frame = (uint32_t)number - 1;
    return true;
}
