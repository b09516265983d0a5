#include "cli/top_options.h"

#include "platform/clock.h"

enum {
    KEY_DELAY = SAMPLING_KEYS_END,
    KEY_FULL_FILENAMES,
    KEY_ARGUMENTS,
};

static bool apply(void *settings, int key, const char *value, struct error *error)
{
    struct top_options *options = settings;
    if (key == KEY_FULL_FILENAMES) return (options->full_filenames = true);
    if (key == KEY_ARGUMENTS) return (options->keeps_arguments = true);
    return key == KEY_DELAY ? flags_seconds("--delay", value, &options->delay, error)
                            : sampling_options_apply(&options->sampling, key, value, error);
}

enum flags_result top_options_parse(struct top_options *options, int argc, char **argv, struct error *error)
{
    static const struct flag flags[] = {
        {KEY_DELAY, "delay", "SECONDS", "refresh at this period (default: 1)"},
        {KEY_FULL_FILENAMES, "full-filenames", NULL, "label with whole paths"},
        FLAG_ARGUMENTS(KEY_ARGUMENTS),
        {0},
    };
    static const struct flag_table table = {
        "top",
        "Usage: pyprof top [OPTION]... -p PID\n"
        "       pyprof top [OPTION]... -- COMMAND [ARGUMENT]...\n\n"
        "Shows live which Python and native functions take the time. Press ? for the keys, and q to quit.\n"
        "If the output is not a terminal, prints a plain table at each refresh.\n",
        {sampling_flags, native_flags, flags},
        apply,
    };
    *options = (struct top_options){.delay = SECOND};
    sampling_options_init(&options->sampling);
    char **command;
    enum flags_result result = flags_parse(&table, argc, argv, options, &command, error);
    options->invocation = (struct invocation){argv, command};
    return result == FLAGS_PARSED && !sampling_options_settle(&options->sampling, command, error) ? FLAGS_WRONG
                                                                                                  : result;
}
