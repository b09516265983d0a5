#include <stdio.h>
#include <string.h>

#include "cli/completion/completion.h"
#include "export/diff/diff.h"
#include "platform/maps.h"
#include "platform/process.h"
#include "sampler/engine.h"
#include "util/alloc.h"
#include "util/command_line.h"
#include "util/text.h"

enum {
    LONGEST_DESCRIPTION = 100
};

static bool is(const char *one, const char *other)
{
    return strcmp(one, other) == 0;
}

static void offer_formats(const char *command)
{
    if (is(command, "memtrace")) {
        puts("text\ncsv\nlackey\ndinero\nxdin\nsummary\nmaps");
        return;
    }
    for (const struct export_format *format = export_formats; format->name; format++) {
        const struct export_format *written = is(command, "diff") ? diff_format_for(format) : format;
        if (written && is(written->name, format->name)) completion_offer(format->name, NULL);
    }
}

static void offer_weights(weight_set weights)
{
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++)
        if (weights & WEIGHT_BIT(weight)) completion_offer(weight_name(weight), NULL);
}

static void offer_engines(void)
{
    completion_offer("auto", NULL);
    for (const struct engine *const *engine = engines; *engine; engine++) completion_offer((*engine)->name, NULL);
}

/* Looks only at the names of the mapped files, which is quick. They are readable only where pyprof may attach. */
static bool looks_like_python(process_id pid)
{
    static const char *const names[] = {"python", "libpython", NULL};
    CLEANUP(maps_deinit) struct maps maps = {0};
    if (!maps_read(&maps, pid)) return false;
    VEC_EACH (mapping, &maps.mappings)
        if (mapping->executable && text_starts_with_any(text_base_name(mapping->path), names)) return true;
    return false;
}

static void offer_processes(void)
{
    pid_list pids = {0};
    process_list_all(&pids);
    VEC_EACH (pid, &pids) {
        if (!looks_like_python(*pid)) continue;
        AUTO_FREE char *number = alloc_printf("%d", *pid);
        AUTO_FREE char *packed = process_command_line(*pid);
        AUTO_FREE char *command = command_line_text(packed, false);
        AUTO_FREE char *description = text_from_bytes(command, strnlen(command, LONGEST_DESCRIPTION));
        completion_offer(number, description);
    }
    VEC_FREE(&pids);
}

void completion_answer_value(const struct flag_set *set, const struct flag *flag)
{
    if (is(flag->value, "FILE")) {
        puts("files");
        return;
    }
    completion_begin_words();
    if (is(flag->name, "pid")) offer_processes();
    if (is(flag->name, "format")) offer_formats(set->command);
    if (is(flag->name, "weight")) offer_weights(set->weights);
    if (is(flag->name, "engine")) offer_engines();
    if (is(flag->name, "by")) puts("function\nline\ntree");
}
