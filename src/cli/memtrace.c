#include "tools/memtrace/run.h"

#include <string.h>

#include "cli/commands.h"
#include "cli/target_options.h"
#include "tools/memtrace/writer.h"

static bool parse_output(const struct flag *flag, const char *value, struct error *error)
{
    return !EXCHANGE(*(const char **)flag->field, value) ||
           error_set(error, "memtrace writes one file, so give -o only once");
}

static bool parse_max_size(const struct flag *flag, const char *value, struct error *error)
{
    uint64_t *size = flag->field;
    const char *rest = value;
    return (flags_take_size(&rest, size) && !*rest && *size >= TRACE_SMALLEST_LIMIT) ||
           error_set(error, "--max-size takes a size of at least %dK, such as 500M or 20G, not '%s'",
                     TRACE_SMALLEST_LIMIT >> 10, value);
}

static bool parse_cache(const struct flag *flag, const char *value, struct error *error)
{
    struct cache_geometry *cache = flag->field;
    const char *rest = value;
    if (!flags_take_size(&rest, &cache->size) || *rest++ != ',' || !flags_take_size(&rest, &cache->ways) ||
        *rest++ != ',' || !flags_take_size(&rest, &cache->line) || *rest)
        return error_set(error, "--%s takes SIZE,WAYS,LINE, such as 32K,8,64, not '%s'", flag->name, value);
    struct error cause;
    return cache_geometry_check(*cache, &cause) || error_set(error, "--%s %s: %s", flag->name, value, cause.message);
}

static bool parse_format(const struct flag *flag, const char *value, struct error *error)
{
    const struct trace_format **format = flag->field;
    *format = trace_format_named(value);
    return *format || strcmp(value, "summary") == 0 ||
           error_set(error, "a trace prints as text, csv, lackey, dinero, xdin, summary or maps, not '%s'", value);
}

static bool was_given(struct flag_set *set, const char *name)
{
    return flags_find(set, name)->was_given;
}

static bool complete(struct flag_set *set, struct memtrace_options *options)
{
    struct target_options *target = &options->target;
    if (!options->input && was_given(set, "--format"))
        return error_set(&set->error, "-f is for --read: write the trace first, then print it");
    if (!options->input) return target_options_check(set, target);
    if (*set->operands || target->only || target->whole_process || options->fetches || was_given(set, "--max-size"))
        return error_set(&set->error, "--read takes no command, and no option that says what to trace");
    bool has_summary_option = was_given(set, "--l1") || was_given(set, "--ll") || options->limit;
    if (!was_given(set, "--format") && !has_summary_option) options->format = trace_format_named("text");
    return !options->format || !has_summary_option ||
           error_set(&set->error, "--l1, --ll and --limit apply only to -f summary");
}

int command_memtrace(int argc, char **argv)
{
    struct flag_set set = {
        "memtrace",
        "Usage: pyprof memtrace [OPTION]... -- COMMAND [ARGUMENT]...\n"
        "       pyprof memtrace [OPTION]... --read FILE\n\n"
        "Records every load and store of a script, in order, under its Python function and line, and sums up what\n"
        "each function does to a cache. The command runs on an emulated CPU, many times slower.\n",
        .operand_kind = OPERANDS_COMMAND};
    struct memtrace_options options = {.caches = {{32 << 10, 8, 64}, {8 << 20, 16, 64}}, .max_size = 1 << 30};
    const struct flag table[] = {
        {'o', "output", "FILE", "write here; a trace goes to PROGRAM-TIME.memtrace by default", .parse = parse_output,
         &options.output},
        {0, "read", "FILE", "print this trace, and run nothing", .text = &options.input},
        {'f', "format", "FORMAT", "for --read: text (the default), csv, lackey, dinero, xdin, summary or maps",
         .parse = parse_format, &options.format},
        {0, "l1", "SIZE,WAYS,LINE", "the first-level cache that the summary simulates (default: 32K,8,64)",
         .parse = parse_cache, &options.caches.first},
        {0, "ll", "SIZE,WAYS,LINE", "the last-level cache that the summary simulates (default: 8M,16,64)",
         .parse = parse_cache, &options.caches.last},
        {0, "limit", "N", "functions in the summary (default: 10 after a run, all with --read)",
         .count = &options.limit, INT32_MAX},
        {'i', "fetches", NULL, "record instruction fetches too", .enables = &options.fetches},
        {0, "max-size", "SIZE", "end the trace at this size, and let the command run on (default: 1G)",
         .parse = parse_max_size, &options.max_size},
    };
    FLAGS_ADD(&set, table, NULL);
    target_options_add(&set, &options.target, "--only --whole-process --arguments");
    if (!command_parse(&set, argc, argv) || !complete(&set, &options)) return command_not_run(&set);
    return options.input ? memtrace_read(&options) : memtrace_run(&options);
}
