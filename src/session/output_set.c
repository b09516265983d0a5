#include "session/output_set.h"

#include <string.h>

#include "platform/self.h"
#include "util/alloc.h"
#include "util/command_line.h"
#include "util/message.h"

void output_set_deinit(struct output_set *outputs)
{
    output_set_release_descriptors(outputs);
    VEC_FREE(&outputs->reserve);
    input_guard_deinit(&outputs->guard);
    VEC_FREE(&outputs->files);
    free(outputs->default_pattern);
}

bool output_set_choose_weight(struct output_set *outputs, weight_set weights, struct error *error)
{
    struct export_options *export = &outputs->export;
    export->weight = weight_default(weights);
    export->weight_chosen = outputs->weight;
    if (!outputs->weight) return true;
    if (weight_named(outputs->weight, &export->weight) && (weights & WEIGHT_BIT(export->weight))) return true;
    AUTO_FREE char *list = weight_list(weights);
    bool needs_idle = weights & WEIGHT_BIT(WEIGHT_GIL) && !(weights & WEIGHT_BIT(WEIGHT_WALL));
    return error_set(error, "this profile has no weight '%s'; use %s%s", outputs->weight, list,
                     needs_idle ? "; for wall, record with --idle" : "");
}

static void add_default_file(struct output_set *outputs, const char *stem, const struct export_format *usual)
{
    if (!outputs->format) outputs->format = usual;
    /* Only the text format is printed by default: the others are not for a terminal. */
    bool prints = strcmp(outputs->format->name, "text") == 0 || !stem;
    outputs->default_pattern = prints ? alloc_string("-") : alloc_printf("%s%s", stem, outputs->format->extension);
    VEC_PUSH(&outputs->files, (struct output){outputs->default_pattern, .rules.replacement = REPLACES_NONE});
}

bool output_set_apply_defaults(struct output_set *outputs, const char *stem, const char *usual_format,
                               weight_set weights, struct error *error)
{
    if (outputs->function && outputs->nolineno) return error_set(error, "use either --function or --nolineno");
    if (outputs->function) outputs->export.labels.line = LABEL_FIRST_LINE;
    if (outputs->nolineno) outputs->export.labels.line = LABEL_NO_LINE;

    const struct export_format *usual = export_format_named(usual_format);
    if (!outputs->files.count) add_default_file(outputs, stem, usual);
    bool shows_source = false;
    VEC_EACH (file, &outputs->files) {
        file->format = outputs->format ? outputs->format : export_format_for_path(file->pattern);
        if (!file->format) file->format = usual;
        if (file->format->grows && file->rules.replacement == REPLACES_ANY) file->rules.replacement = REPLACES_OLD;
        outputs->needs_timeline |= file->format->needs_timeline;
        outputs->lacks_notes |= file->format->lacks_notes;
        shows_source |= file->format->shows_source;
    }
    outputs->without_source |= !shows_source;
    return output_set_choose_weight(outputs, weights, error);
}

bool output_set_has_recording(const struct output_set *outputs)
{
    VEC_EACH (file, &outputs->files)
        if (file->format->grows) return true;
    return false;
}

void output_set_release_descriptors(struct output_set *outputs)
{
    VEC_EACH (fd, &outputs->reserve) cleanup_close(fd);
    outputs->reserve.count = 0;
}

void output_set_reserve_descriptors(struct output_set *outputs)
{
    size_t wanted = ATOMIC_FILE_DESCRIPTORS;
    VEC_EACH (file, &outputs->files) wanted += file->format->grows && outputs->records_live;
    for (file_handle fd; outputs->reserve.count < wanted && (fd = file_reserve_handle()) >= 0;)
        VEC_PUSH(&outputs->reserve, fd);
}

bool output_set_check(struct output_set *outputs, struct output_facts facts, struct error *error)
{
    if (outputs->invocation.command) input_guard_add_command(&outputs->guard, outputs->invocation.command);
    if (facts.pid) input_guard_add_process(&outputs->guard, facts.pid);
    VEC_EACH (file, &outputs->files) {
        AUTO_FREE char *path = output_name_expand(file->pattern, facts);
        if (!input_guard_check(&outputs->guard, path, error) || !atomic_file_check(path, &file->rules, error))
            return false;
    }
    /* `record` reserves them after starting the sampler, which could otherwise open fewer files itself. */
    if (!outputs->records_live) output_set_reserve_descriptors(outputs);
    return true;
}

struct output_rules output_set_rules_for(const struct output_set *outputs, const struct output *output,
                                         const char *path)
{
    struct output_rules rules = output->rules;
    struct error refusal;
    if (!input_guard_check(&outputs->guard, path, &refusal)) rules.replacement = REPLACES_NONE;
    return rules;
}

void output_set_default_title(struct profile *profile, struct invocation invocation)
{
    if (*profile->title) return;
    VEC(char *) words = {0};
    VEC_PUSH(&words, (char *)self_program_name());
    for (char *const *word = invocation.argv; word != invocation.command; word++) VEC_PUSH(&words, *word);
    VEC_PUSH(&words, NULL);
    AUTO_FREE char *packed = command_line_pack(words.items);
    VEC_FREE(&words);
    AUTO_FREE char *own = command_line_text(packed, true);
    AUTO_FREE char *command = invocation.command ? command_line_pack(invocation.command) : alloc_string("");
    AUTO_FREE char *title = alloc_printf("%s%s%s", own, *command ? " " : "", profile_command(profile, command));
    profile->title = profile_string(profile, title);
}

bool output_set_rescue(struct output_set *outputs, const struct document *document)
{
    if (outputs->is_rotating && !document->profile->entries.count) return false;
    bool has_room = !outputs->is_rotating || outputs->spills < OUTPUT_SET_MOST_SPILLS;
    if (!has_room)
        message_error("what that file lacks is lost: %d files have gone to TMPDIR, and no more do until the run ends",
                      OUTPUT_SET_MOST_SPILLS);
    bool rescued = has_room && output_rescue(document);
    outputs->spills += rescued;
    outputs->losses += !rescued;
    return rescued;
}

bool output_set_open_partial(const struct output_set *outputs, struct output_facts facts, struct atomic_file *file,
                             struct error *cause)
{
    const struct output_rules rules = {REPLACES_NONE, .is_private = true};
    VEC_EACH (output, &outputs->files) {
        AUTO_FREE char *path = output_name_expand(output->pattern, facts);
        AUTO_FREE char *beside = alloc_printf("%s" OUTPUT_SET_PARTIAL_EXTENSION, path);
        if (output_name_is_stream(path)) continue;
        if (atomic_file_open(file, beside, rules, cause)) return true;
        atomic_file_deinit(file);
    }
    AUTO_FREE char *path = output_name_temporary(OUTPUT_SET_PARTIAL_EXTENSION);
    return atomic_file_open(file, path, rules, cause);
}

/* A user who is about to share a file should know that it holds source. A table on the terminal needs no warning. */
static void warn_of_source(const struct output_set *outputs, const struct profile *profile)
{
    VEC(const char *) names = {0};
    VEC_EACH (file, &outputs->files) {
        bool is_skipped = strcmp(file->pattern, "-") == 0 && strcmp(file->format->name, "text") == 0;
        VEC_EACH (name, &names) is_skipped |= *name == file->format->name;
        if (!is_skipped && export_holds_source(file->format, profile, &outputs->export))
            VEC_PUSH(&names, file->format->name);
    }
    if (!names.count) return;
    AUTO_FREE char *list = alloc_string(names.items[0]);
    for (size_t i = 1; i < names.count; i++)
        free(EXCHANGE(list, alloc_printf("%s%s%s", list, i + 1 < names.count ? ", " : " and ", names.items[i])));
    message_note("the %s %s source code; --no-source leaves it out", list,
                 names.count > 1 ? "outputs hold" : "output holds");
    VEC_FREE(&names);
}

bool output_set_write(struct output_set *outputs, struct output_facts facts, struct profile *profile)
{
    output_set_release_descriptors(outputs);
    output_set_default_title(profile, outputs->invocation);
    struct export_options export = outputs->export;
    if (!export.title) export.title = profile->title;
    bool succeeded = true;
    VEC_EACH (file, &outputs->files) {
        if (file->format->grows && outputs->records_live) continue;
        AUTO_FREE char *path = output_name_expand(file->pattern, facts);
        struct document document = {file->format, profile, &export,
                                    file->format->grows ? outputs->recording : (struct cursor){0}};
        AUTO_FREE char *written = output_write(path, output_set_rules_for(outputs, file, path), &document);
        if (!written) output_set_rescue(outputs, &document);
        succeeded &= written != NULL;
    }
    if (succeeded && !outputs->is_rotating) warn_of_source(outputs, profile);
    return succeeded;
}
