#include <string.h>

#include "import/importers.h"
#include "util/text.h"

static bool is_library(const char *file)
{
    return text_ends_with(file, ".so") || strstr(file, ".so.");
}

static enum frame_kind kind_of(const char *name, const char *file, int32_t line)
{
    static const char *const failures[] = {"[truncated]",     "[unreadable]", "[unstable]", "[unwind failed]",
                                           PROFILE_UNSAMPLED, ":INVALID:",    NULL};
    static const char *const runtime[] = {"[gc]", "[interpreter]", "task ", "[inferred stacks]", ":GC:", "<GC>", NULL};
    static const char *const waits[] = {"[await]", "[runnable]", "[gil]",       "[lock]",    "[sleep]",
                                        "[io: ",   "[wait: ",    "[page fault", "[stopped]", NULL};
    bool is_script = line && !strchr(text_base_name(file), '.') && !strstr(name, "::"); /* C++ has such headers */
    if (text_ends_with(file, ".py") || *file == '<' || is_script) return FRAME_PYTHON;
    if (*file) return FRAME_NATIVE;
    if (text_starts_with_any(name, failures)) return FRAME_FAILURE;
    if (text_starts_with_any(name, runtime)) return FRAME_RUNTIME;
    if (text_starts_with_any(name, waits)) return FRAME_WAIT;
    return text_ends_with(name, "_[k]") ? FRAME_KERNEL : FRAME_NATIVE;
}

/* A whole path, of Unix or Windows, is cut to its last part. Without a line or an extension it may not be a path. */
static const char *shorten(const char *file, int32_t line)
{
    bool has_drive = *file && text_starts_with(file + 1, ":\\");
    const char *base = has_drive ? strrchr(file, '\\') + 1 : text_base_name(file);
    return (has_drive || *file == '/') && (line || strchr(base, '.')) ? base : file;
}

uint32_t import_frame(struct import *import, const char *name, const char *file, int32_t line, int32_t first_line)
{
    /* Many frames can share one huge string, which is read again for each. */
    if (import->room) import_use_room(import, sizeof(struct frame) + strlen(name) + strlen(file));
    if (!import->room) return profile_frame(&import->profile, &(struct frame){0});

    struct frame frame = {.name = name, .line = line, .first_line = first_line, .kind = kind_of(name, file, line)};
    if (!line && is_library(file)) {
        frame.library = file;
    } else {
        frame.file = file;
        frame.short_file = shorten(file, line);
    }
    return profile_frame(&import->profile, &frame);
}
