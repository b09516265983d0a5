#include "cli/flags.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/commands.h"
#include "cli/completion/completion.h"
#include "platform/clock.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/vec.h"

#define DURATIONS "250ms, 90s, 10m or 2h"

enum {
    MOST_FLAGS = 64,
    HELP_COLUMN = 28,
};

const struct flag flags_help = {'h', "help", NULL, "show this help"};

static void print_flag(const struct flag *flag)
{
    AUTO_FREE char *long_form = alloc_printf("--%s %s", flag->name, flag->value ? flag->value : "");
    if (flag->key < FLAG_LONG_ONLY)
        printf("  -%c, %-22s", flag->key, long_form);
    else
        printf("      %-22s", long_form);
    const char *help = flag->help;
    for (const char *end; (end = strchr(help, '\n')); help = end + 1)
        printf("%.*s\n%*s", (int)(end - help), help, HELP_COLUMN, "");
    puts(help);
}

static void print_help(const struct flag_table *table)
{
    printf("%s\nOptions:\n", table->usage);
    bool has_duration = false;
    FLAGS_EACH (flag, table) {
        print_flag(flag);
        has_duration |= flag->value && strcmp(flag->value, "SECONDS") == 0;
    }
    print_flag(&flags_help);
    if (has_duration) puts("\nSECONDS may have a unit, as in " DURATIONS ".");
    printf("\nMore in `man pyprof-%s`.\n", table->command);
}

static void describe_to_getopt(const struct flag_table *table, struct option *options, char *letters)
{
    FLAGS_EACH (flag, table) {
        *options++ = (struct option){flag->name, flag->value ? required_argument : no_argument, NULL, flag->key};
        if (flag->key >= FLAG_LONG_ONLY) continue;
        *letters++ = (char)flag->key;
        if (flag->value) *letters++ = ':';
    }
    *options = (struct option){"help", no_argument, NULL, 'h'};
    *letters = 'h';
}

typedef VEC(int) word_list; /* indices in argv */

static bool refuse_option(const struct flag_table *table, int key, const char *word, bool follows_program,
                          struct error *error)
{
    const char *cure =
        follows_program && flags_launch(table) ? "; if it is the command's, put -- before the command" : "";
    return key == ':' ? error_set(error, "%s needs a value%s", word, cure)
                      : error_set(error, "cannot make sense of the option %s%s", word, cure);
}

/* Goes up to `--`. The words that are no options go to `arguments`, or without that are applied as files. */
static enum flags_result parse(const struct flag_table *table, int argc, char **argv, void *settings,
                               word_list *arguments, struct error *error)
{
    if (argc > 2 && strcmp(argv[1], COMPLETION_OPTION) == 0) {
        completion_answer(table, !arguments, argv + 2, argc - 2);
        return FLAGS_HELP_SHOWN;
    }
    struct option options[MOST_FLAGS] = {0};
    char letters[2 * MOST_FLAGS] = "-:"; /* getopt then keeps the order, whatever POSIXLY_CORRECT says */
    describe_to_getopt(table, options, letters + 2);
    for (int word = 1, key; (key = getopt_long(argc, argv, letters, options, NULL)) != -1; word = optind) {
        if (key == 'h') {
            print_help(table);
            return FLAGS_HELP_SHOWN;
        }
        if (key == FLAG_FILE && arguments) {
            VEC_PUSH(arguments, word);
            continue;
        }
        /* py-spy takes -r=100. */
        const char *value = optarg && optarg == argv[word] + 2 && *optarg == '=' ? optarg + 1 : optarg;
        /* The file's name was forgotten, and getopt took the next option or the -- for it. */
        if (key == 'o' && value && value[0] == '-' && value[1]) {
            error_set(error, "-o needs a file's name, not '%s'; put ./ before a name that begins with -", value);
            return FLAGS_WRONG;
        }
        if (value && optind == word + 2 && strcmp(value, "--") == 0) key = ':';
        bool applied = key == ':' || key == '?'
                           ? refuse_option(table, key, argv[word], arguments && arguments->count, error)
                           : table->apply(settings, key, value, error);
        if (!applied) return FLAGS_WRONG;
    }
    return FLAGS_PARSED;
}

/* Moves the arguments to just before `end`, and returns where they then start. */
static char **gather_arguments(char **argv, const word_list *arguments, char **end)
{
    for (size_t i = arguments->count; i--;) {
        char **place = argv + arguments->items[i], *argument = *place;
        for (end--; place < end; place++) place[0] = place[1];
        *end = argument;
    }
    return end;
}

enum flags_result flags_parse(const struct flag_table *table, int argc, char **argv, void *settings, char ***rest,
                              struct error *error)
{
    word_list arguments = {0};
    enum flags_result result = parse(table, argc, argv, settings, &arguments, error);
    *rest = gather_arguments(argv, &arguments, argv + optind);
    VEC_FREE(&arguments);
    return result;
}

enum flags_result flags_parse_files(const struct flag_table *table, int argc, char **argv, void *settings,
                                    struct error *error)
{
    enum flags_result result = parse(table, argc, argv, settings, NULL, error);
    for (int word = optind; result == FLAGS_PARSED && word < argc; word++) /* those after -- */
        if (!table->apply(settings, FLAG_FILE, argv[word], error)) result = FLAGS_WRONG;
    return result;
}

bool flags_launch(const struct flag_table *table)
{
    return strstr(table->usage, " COMMAND ");
}

int flags_status(const char *command, enum flags_result result, const struct error *error)
{
    if (result != FLAGS_WRONG) return STATUS_OK;
    message_error("%s (see `pyprof %s --help`)", error->message, command);
    return STATUS_USAGE;
}

bool flags_have(const struct flag *group, int key)
{
    for (; group->name; group++)
        if (group->key == key) return true;
    return false;
}

bool flags_integer(const char *option, const char *value, long least, long most, long *number, struct error *error)
{
    char *end;
    *number = strtol(value, &end, strncasecmp(value, "0x", 2) == 0 ? 16 : 10);
    return (end != value && !*end && *number >= least && *number <= most) ||
           error_set(error, "%s takes a whole number from %ld to %ld, not '%s'", option, least, most, value);
}

bool flags_pid(const char *value, process_id *pid, struct error *error)
{
    long number;
    if (!flags_integer("--pid", value, 1, INT_MAX, &number, error))
        return error_set(error, "--pid takes one process id, not '%s'; `pgrep -a python` lists candidates", value);
    *pid = (process_id)number;
    return true;
}

bool flags_add_pid(const char *value, pid_list *pids, struct error *error)
{
    process_id pid = 0;
    if (!flags_pid(value, &pid, error)) return false;
    VEC_EACH (known, pids)
        if (*known == pid) return true;
    VEC_PUSH(pids, pid);
    return true;
}

bool flags_take_size(const char **text, uint64_t *size)
{
    static const char units[] = "KMGT";
    char *end;
    double value = strtod(*text, &end);
    if (end == *text) return false;
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) value *= (double)(UINT64_C(1) << 10 * (unit - units + 1));
    if (unit) end += end[1] == 'i' ? 2 : 1;
    *text = end + (*end == 'B');
    if (!(value >= 0 && value < (double)INT64_MAX)) return false;
    *size = (uint64_t)value;
    return true;
}

/* Nanoseconds, or 0 if there is no such unit. */
static int64_t length_of_unit(const char *suffix)
{
    static const struct {
        const char *suffix;
        int64_t length;
    } units[] = {{"", SECOND}, {"ms", MILLISECOND}, {"s", SECOND}, {"m", 60 * SECOND}, {"h", 3600 * SECOND}};
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++)
        if (strcmp(suffix, units[i].suffix) == 0) return units[i].length;
    return 0;
}

bool flags_moment(const char *option, const char *value, int64_t *moment, struct error *error)
{
    const double most = 1e18;
    char *suffix;
    double number = strtod(value, &suffix);
    int64_t unit = length_of_unit(suffix);
    double nanoseconds = number * (double)unit;
    if (suffix == value || !unit || !(nanoseconds >= 0 && nanoseconds <= most))
        return error_set(error, "%s takes a number of seconds, or one with a unit as in " DURATIONS ", not '%s'",
                         option, value);
    *moment = (int64_t)nanoseconds;
    return true;
}

bool flags_seconds(const char *option, const char *value, int64_t *duration, struct error *error)
{
    return flags_moment(option, value, duration, error) &&
           (*duration || error_set(error, "%s takes a positive number of seconds, not '%s'", option, value));
}
