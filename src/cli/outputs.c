#include "cli/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/command_line.h"
#include "util/message.h"
#include "util/text.h"

const struct flag output_flags[] = {
    {'o', "output", "FILE", "write here; may be repeated; - is stdout; %p %h %r %t: pid, host, rank, time"},
    {'f', "format", "FORMAT",
     "flamegraph (.svg), html, pyprof, text, speedscope (.json), raw (.txt), callgrind,\n"
     "pprof (.pb.gz), pstats, csv or chrometrace; default: by extension"},
    {OUTPUT_KEY_WEIGHT, "weight", "NAME", "what to show, in a format that holds one weight"},
    {'t', "threads", NULL, "show each thread, with its name, at the root of its stacks"},
    {'F', "function", NULL, "label with each function's first line"},
    {OUTPUT_KEY_NOLINENO, "nolineno", NULL, "label without lines"},
    {OUTPUT_KEY_FULL_FILENAMES, "full-filenames", NULL, "label with whole paths"},
    {OUTPUT_KEY_BY, "by", "ROWS", "a table has a row for each function (the default) or line, or is a tree"},
    {OUTPUT_KEY_CALLERS, "callers", NULL, "turn the stacks around: each function first, then its callers"},
    {OUTPUT_KEY_LIMIT, "limit", "N", "the most rows in a table"},
    {OUTPUT_KEY_NO_SOURCE, "no-source", NULL, "leave the lines of source code out of the output"},
    FLAG_ARGUMENTS(OUTPUT_KEY_ARGUMENTS),
    {0},
};

void outputs_deinit(struct outputs *outputs)
{
    outputs_release_descriptors(outputs);
    VEC_FREE(&outputs->reserve);
    input_guard_deinit(&outputs->guard);
    VEC_FREE(&outputs->files);
    free(outputs->default_pattern);
}

static bool choose_format(struct outputs *outputs, const char *name, struct error *error)
{
    outputs->format = export_format_named(name);
    if (outputs->format) return true;
    AUTO_FREE char *names = alloc_string(export_formats->name);
    for (const struct export_format *format = export_formats + 1; format->name; format++)
        free(EXCHANGE(names, alloc_printf("%s%s%s", names, format[1].name ? ", " : " or ", format->name)));
    return error_set(error, "there is no format '%s'; use %s", name, names);
}

static bool choose_rows(struct export_options *export, const char *name, struct error *error)
{
    static const char *const names[] = {[ROWS_FUNCTIONS] = "function", [ROWS_LINES] = "line", [ROWS_TREE] = "tree"};
    for (export->rows = 0; export->rows < ARRAY_LENGTH(names); export->rows++)
        if (strcmp(name, names[export->rows]) == 0) return true;
    return error_set(error, "--by takes function, line or tree, not '%s'", name);
}

static bool choose_limit(struct export_options *export, const char *value, struct error *error)
{
    long limit;
    if (!flags_integer("--limit", value, 1, INT_MAX, &limit, error)) return false;
    export->limit = (size_t)limit;
    return true;
}

bool outputs_apply(struct outputs *outputs, int key, const char *value, struct error *error)
{
    switch (key) {
    case 'f': return choose_format(outputs, value, error);
    case OUTPUT_KEY_BY: return choose_rows(&outputs->export, value, error);
    case OUTPUT_KEY_LIMIT: return choose_limit(&outputs->export, value, error);
    case 'o': VEC_PUSH(&outputs->files, (struct output){.pattern = value}); break;
    case OUTPUT_KEY_WEIGHT: outputs->weight = value; break;
    case 't': outputs->export.threads = true; break;
    case 'F': outputs->function = true; break;
    case OUTPUT_KEY_NOLINENO: outputs->nolineno = true; break;
    case OUTPUT_KEY_FULL_FILENAMES: outputs->export.labels.full_filenames = true; break;
    case OUTPUT_KEY_CALLERS: outputs->export.callers = true; break;
    case OUTPUT_KEY_NO_SOURCE: outputs->without_source = true; break;
    case OUTPUT_KEY_ARGUMENTS: outputs->keeps_arguments = true; break;
    default: break;
    }
    return true;
}

bool outputs_settle_weight(struct outputs *outputs, weight_set weights, struct error *error)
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

static void add_default_file(struct outputs *outputs, const char *stem, const struct export_format *usual)
{
    if (!outputs->format) outputs->format = usual;
    /* A terminal is no place for the other formats. */
    bool prints = strcmp(outputs->format->name, "text") == 0 || !stem;
    outputs->default_pattern = prints ? alloc_string("-") : alloc_printf("%s%s", stem, outputs->format->extension);
    VEC_PUSH(&outputs->files, (struct output){outputs->default_pattern, .rules.replacement = REPLACES_NONE});
}

bool outputs_settle(struct outputs *outputs, const char *stem, const char *usual_format, weight_set weights,
                    struct error *error)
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
    return outputs_settle_weight(outputs, weights, error);
}

char *outputs_stem(process_id pid, char *const *command)
{
    if (pid) return alloc_string("%p-%t");
    AUTO_FREE char *program = output_name_escape(text_base_name(command[0]));
    return alloc_printf("%s-%%t", program);
}

bool outputs_have_recording(const struct outputs *outputs)
{
    VEC_EACH (file, &outputs->files)
        if (file->format->grows) return true;
    return false;
}

void outputs_release_descriptors(struct outputs *outputs)
{
    VEC_EACH (fd, &outputs->reserve) cleanup_close(fd);
    outputs->reserve.count = 0;
}

void outputs_reserve_descriptors(struct outputs *outputs)
{
    size_t wanted = OUTPUT_FILE_DESCRIPTORS;
    VEC_EACH (file, &outputs->files) wanted += file->format->grows && outputs->records_live;
    for (int fd; outputs->reserve.count < wanted && (fd = open("/", O_PATH | O_CLOEXEC)) >= 0;)
        VEC_PUSH(&outputs->reserve, fd);
}

bool outputs_check(struct outputs *outputs, struct output_facts facts, struct error *error)
{
    if (outputs->invocation.command) input_guard_add_command(&outputs->guard, outputs->invocation.command);
    if (facts.pid) input_guard_add_process(&outputs->guard, facts.pid);
    VEC_EACH (file, &outputs->files) {
        AUTO_FREE char *path = output_name_expand(file->pattern, facts);
        if (!input_guard_check(&outputs->guard, path, error) || !output_file_check(path, &file->rules, error))
            return false;
    }
    /* `record` waits until it has forked the sampler, which would otherwise have fewer for itself. */
    if (!outputs->records_live) outputs_reserve_descriptors(outputs);
    return true;
}

struct output_rules outputs_rules_for(const struct outputs *outputs, const struct output *output, const char *path)
{
    struct output_rules rules = output->rules;
    struct error refusal;
    if (!input_guard_check(&outputs->guard, path, &refusal)) rules.replacement = REPLACES_NONE;
    return rules;
}

void outputs_entitle(struct profile *profile, struct invocation invocation)
{
    if (*profile->title) return;
    VEC(char *) words = {0};
    VEC_PUSH(&words, program_invocation_name);
    for (char *const *word = invocation.argv; word != invocation.command; word++) VEC_PUSH(&words, *word);
    VEC_PUSH(&words, NULL);
    AUTO_FREE char *packed = command_line_pack(words.items);
    VEC_FREE(&words);
    AUTO_FREE char *own = command_line_text(packed, true);
    AUTO_FREE char *command = invocation.command ? command_line_pack(invocation.command) : alloc_string("");
    AUTO_FREE char *title = alloc_printf("%s%s%s", own, *command ? " " : "", profile_command(profile, command));
    profile->title = profile_string(profile, title);
}

bool outputs_rescue(struct outputs *outputs, const struct document *document)
{
    if (outputs->is_rotating && !document->profile->entries.count) return false;
    bool has_room = !outputs->is_rotating || outputs->spills < OUTPUTS_MOST_SPILLS;
    if (!has_room)
        message_error("what that file lacks is lost: %d files have gone to TMPDIR, and no more do until the run ends",
                      OUTPUTS_MOST_SPILLS);
    bool rescued = has_room && output_rescue(document);
    outputs->spills += rescued;
    outputs->losses += !rescued;
    return rescued;
}

bool outputs_open_partial(const struct outputs *outputs, struct output_facts facts, struct output_file *file,
                          struct error *cause)
{
    const struct output_rules rules = {REPLACES_NONE, .is_private = true};
    VEC_EACH (output, &outputs->files) {
        AUTO_FREE char *path = output_name_expand(output->pattern, facts);
        AUTO_FREE char *beside = alloc_printf("%s" OUTPUTS_PARTIAL_EXTENSION, path);
        if (output_name_is_stream(path)) continue;
        if (output_file_open(file, beside, rules, cause)) return true;
        output_file_deinit(file);
    }
    AUTO_FREE char *path = output_name_temporary(OUTPUTS_PARTIAL_EXTENSION);
    return output_file_open(file, path, rules, cause);
}

/* One who is about to send a file on should know. A table on the terminal shows it by itself. */
static void tell_of_source(const struct outputs *outputs, const struct profile *profile)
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

bool outputs_write(struct outputs *outputs, struct output_facts facts, struct profile *profile)
{
    outputs_release_descriptors(outputs);
    outputs_entitle(profile, outputs->invocation);
    struct export_options export = outputs->export;
    if (!export.title) export.title = profile->title;
    bool succeeded = true;
    VEC_EACH (file, &outputs->files) {
        if (file->format->grows && outputs->records_live) continue;
        AUTO_FREE char *path = output_name_expand(file->pattern, facts);
        struct document document = {file->format, profile, &export,
                                    file->format->grows ? outputs->recording : (struct cursor){0}};
        AUTO_FREE char *written = output_write(path, outputs_rules_for(outputs, file, path), &document);
        if (!written) outputs_rescue(outputs, &document);
        succeeded &= written != NULL;
    }
    if (succeeded && !outputs->is_rotating) tell_of_source(outputs, profile);
    return succeeded;
}
