#include "cli/memtrace.h"

#include <limits.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/emulated.h"
#include "tools/memtrace/writer.h"
#include "util/alloc.h"

enum {
    KEY_MAX_SIZE = FLAG_LONG_ONLY,
    KEY_L1,
    KEY_LL,
    KEY_LIMIT,
    KEY_READ,
    KEY_ARGUMENTS,
};

static const struct flag shared_flags[] = {
    {'o', "output", "FILE", "write here; a trace goes to PROGRAM-TIME.memtrace by default"},
    {KEY_READ, "read", "FILE", "print this trace, and run nothing"},
    {'f', "format", "FORMAT", "for --read: text (the default), csv, lackey, dinero, xdin, summary or maps"},
    {KEY_L1, "l1", "SIZE,WAYS,LINE", "the summary's first level of cache (32K,8,64)"},
    {KEY_LL, "ll", "SIZE,WAYS,LINE", "the summary's last level of cache (8M,16,64)"},
    {KEY_LIMIT, "limit", "N", "functions in the summary (10 after a run, all with --read)"},
    FLAG_ARGUMENTS(KEY_ARGUMENTS),
    {0},
};

static const struct flag run_flags[] = {
    {'i', "fetches", NULL, "record instruction fetches too"},
    {KEY_MAX_SIZE, "max-size", "SIZE", "end the trace at this size, and let the command run on (1G)"},
    {0},
};

struct settings {
    struct memtrace_options options;
    bool has_run_option, has_summary_option, has_format;
};

static bool parse_max_size(const char *value, uint64_t *size, struct error *error)
{
    const char *rest = value;
    return (flags_take_size(&rest, size) && !*rest && *size >= TRACE_SMALLEST_LIMIT) ||
           error_set(error, "--max-size takes a size of at least %dK, such as 500M or 20G, not '%s'",
                     TRACE_SMALLEST_LIMIT >> 10, value);
}

static bool parse_cache(const char *option, const char *value, struct cache_geometry *cache, struct error *error)
{
    const char *rest = value;
    if (!flags_take_size(&rest, &cache->size) || *rest++ != ',' || !flags_take_size(&rest, &cache->ways) ||
        *rest++ != ',' || !flags_take_size(&rest, &cache->line) || *rest)
        return error_set(error, "%s takes SIZE,WAYS,LINE, such as 32K,8,64, not '%s'", option, value);
    struct error cause;
    return cache_geometry_check(*cache, &cause) || error_set(error, "%s %s: %s", option, value, cause.message);
}

static bool parse_format(const char *value, const struct trace_format **format, struct error *error)
{
    *format = trace_format_named(value);
    return *format || strcmp(value, "summary") == 0 ||
           error_set(error, "a trace prints as text, csv, lackey, dinero, xdin, summary or maps, not '%s'", value);
}

static bool apply(void *context, int key, const char *value, struct error *error)
{
    struct settings *settings = context;
    struct memtrace_options *options = &settings->options;
    settings->has_run_option |= !flags_have(shared_flags, key);
    settings->has_summary_option |= key == KEY_L1 || key == KEY_LL || key == KEY_LIMIT;
    settings->has_format |= key == 'f';
    switch (key) {
    case 'o':
        return !EXCHANGE(options->output, value) || error_set(error, "memtrace writes one file, so give -o only once");
    case KEY_READ: options->input = value; return true;
    case 'f': return parse_format(value, &options->format, error);
    case KEY_L1: return parse_cache("--l1", value, &options->caches.first, error);
    case KEY_LL: return parse_cache("--ll", value, &options->caches.last, error);
    case KEY_LIMIT: return flags_integer("--limit", value, 1, INT_MAX, &options->limit, error);
    case KEY_ARGUMENTS: options->keeps_arguments = true; return true;
    case 'i': options->fetches = true; return true;
    case KEY_MAX_SIZE: return parse_max_size(value, &options->max_size, error);
    default: return emulated_apply(&options->run, key, value, error);
    }
}

static bool settle(struct settings *settings, char **command, struct error *error)
{
    struct memtrace_options *options = &settings->options;
    if (!options->input && settings->has_format)
        return error_set(error, "-f is for --read: write the trace first, then print it");
    if (!options->input) return emulated_settle(&options->run, command, error);
    if (*command || settings->has_run_option)
        return error_set(error, "--read takes no command, and no option that says what to trace");
    if (!settings->has_format && !settings->has_summary_option) options->format = trace_format_named("text");
    return !options->format || !settings->has_summary_option ||
           error_set(error, "--l1, --ll and --limit apply only to -f summary");
}

int command_memtrace(int argc, char **argv)
{
    static const struct flag_table table = {
        "memtrace",
        "Usage: pyprof memtrace [OPTION]... -- COMMAND [ARGUMENT]...\n"
        "       pyprof memtrace [OPTION]... --read FILE\n\n"
        "Records every load and store of a script, in order, under its Python function and line, and sums up what\n"
        "each function does to a cache. The command runs on an emulated CPU, many times slower.\n",
        {shared_flags, run_flags, emulated_flags},
        apply,
    };
    struct settings settings = {.options = {.caches = {{32 << 10, 8, 64}, {8 << 20, 16, 64}}, .max_size = 1 << 30}};
    struct error error;
    char **command;
    enum flags_result parsed = flags_parse(&table, argc, argv, &settings, &command, &error);
    if (parsed == FLAGS_PARSED && !settle(&settings, command, &error)) parsed = FLAGS_WRONG;
    if (parsed != FLAGS_PARSED) return flags_status("memtrace", parsed, &error);
    return settings.options.input ? memtrace_read(&settings.options) : memtrace_run(&settings.options);
}
