#include <math.h>
#include <string.h>

#include "import/importers.h"
#include "util/text.h"

static bool is_library(const char *file)
{
    return text_ends_with(file, ".so") || strstr(file, ".so.");
}

static enum frame_kind kind_of(const char *name, const char *file, int32_t line)
{
    static const char *const failures[] = {"[truncated]", "[unreadable]", "[unstable]", "[unwind failed]", NULL};
    static const char *const runtime[] = {"[gc]", "[interpreter]", "task ", NULL};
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

uint32_t import_frame(struct profile *profile, const char *name, const char *file, int32_t line)
{
    struct frame frame = {.name = name, .line = line, .kind = kind_of(name, file, line)};
    if (!line && is_library(file)) {
        frame.library = file;
    } else {
        frame.file = file;
        frame.short_file = *file == '/' ? text_base_name(file) : file;
    }
    return profile_frame(profile, &frame);
}

bool import_amount(double amount, double scale, uint64_t *weight)
{
    if (!(amount >= 0 && amount * scale < (double)PROFILE_LARGEST_AMOUNT)) return false;
    *weight = (uint64_t)llround(amount * scale);
    return true;
}
