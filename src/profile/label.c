#include "profile/label.h"

#include <inttypes.h>

#include "profile/place.h"
#include "util/alloc.h"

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
