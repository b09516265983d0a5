#include "profile/filter.h"

#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

void filter_deinit(struct filter *filter)
{
    pattern_list *lists[] = {&filter->threads, &filter->processes, &filter->ranks, &filter->only, &filter->excluded};
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) VEC_FREE(lists[i]);
}

bool filter_drops_samples(const struct filter *filter)
{
    return filter->threads.count || filter->processes.count || filter->ranks.count || filter->only.count ||
           filter->excluded.count || filter->from || filter->to;
}

/* Tries the pattern as literal text first, because a name like [gc] is also a wildcard. */
static bool matches(const pattern_list *patterns, const char *text)
{
    VEC_EACH (pattern, patterns)
        if (strcmp(*pattern, text) == 0 || (*text && fnmatch(*pattern, text, 0) == 0)) return true;
    return false;
}

static bool takes(const pattern_list *patterns, int32_t number, const char *name)
{
    if (!patterns->count || matches(patterns, name)) return true;
    AUTO_FREE char *digits = alloc_printf("%d", number);
    return number >= 0 && matches(patterns, digits);
}

bool filter_takes_process(const struct filter *filter, const struct profile_process *process)
{
    return takes(&filter->processes, process->pid, process->command) && takes(&filter->ranks, process->rank, "");
}

bool filter_takes_thread(const struct filter *filter, const struct profile_thread *thread)
{
    return takes(&filter->threads, thread->tid, thread->name);
}

bool filter_hides_frame(const struct filter *filter, const struct frame *frame)
{
    static const char *const comprehensions[] = {"<listcomp>", "<dictcomp>", "<setcomp>", NULL};
    if (frame->kind == FRAME_NATIVE || frame->kind == FRAME_KERNEL) return filter->hides_native;
    return filter->hides_comprehensions && text_starts_with_any(frame_bare_name(frame), comprehensions);
}

bool filter_names_frame(const pattern_list *patterns, const struct frame *frame)
{
    return matches(patterns, frame->name) || matches(patterns, frame_bare_name(frame)) ||
           matches(patterns, frame->short_file) || matches(patterns, frame->file);
}
