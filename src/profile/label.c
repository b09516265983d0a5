#include "profile/label.h"

#include <inttypes.h>

#include "util/alloc.h"
#include "util/text.h"

static int32_t line_of(const struct frame *frame, enum label_line line)
{
    if (line == LABEL_NO_LINE) return 0;
    return line == LABEL_FIRST_LINE ? frame->first_line : frame->line;
}

struct place place_of(const struct frame *frame, struct label_style style)
{
    struct place place = {.path = frame->library, .file = text_base_name(frame->library)};
    if (*frame->file) place = (struct place){frame->file, frame->short_file, line_of(frame, style.line)};
    if (style.full_filenames || !*place.file) place.file = place.path;
    return place;
}

char *label_frame(const struct frame *frame, struct label_style style)
{
    struct place place = place_of(frame, style);
    if (!*place.file) return alloc_string(frame->name);
    if (!place.line) return alloc_printf("%s (%s)", frame->name, place.file);
    return alloc_printf("%s (%s:%" PRId32 ")", frame->name, place.file, place.line);
}

char *label_thread(const struct profile_thread *thread)
{
    return alloc_printf("thread (%" PRId32 ")%s%s", thread->tid, *thread->name ? ": " : "", thread->name);
}

char *label_process(const struct profile_process *process)
{
    return alloc_printf("process %" PRId32 ":\"%s\"", process->pid, process->command);
}

const char *frame_kind_name(enum frame_kind kind)
{
    static const char *const names[] = {
        [FRAME_PYTHON] = "python",   [FRAME_NATIVE] = "native", [FRAME_KERNEL] = "kernel",
        [FRAME_RUNTIME] = "runtime", [FRAME_WAIT] = "waiting",  [FRAME_FAILURE] = "failure",
    };
    return names[kind];
}

const char *time_kind_name(enum time_kind kind)
{
    static const char *const names[TIME_KIND_COUNT] = {
        "Python", "native", "system", "garbage collection", "waiting for the GIL", "I/O", "other waits"};
    return names[kind];
}
