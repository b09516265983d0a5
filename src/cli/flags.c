#include "cli/flags.h"

#include <ctype.h>
#include <getopt.h>
#include <string.h>
#include <strings.h>

#include "platform/clock.h"
#include "util/vec.h"

#define DURATIONS "250ms, 90s, 10m or 2h"

enum {
    HELP_COLUMN = 28,
    KEY_OPERAND = 1,     /* what getopt returns for a word that is not an option */
    FIRST_LONG_KEY = 256 /* an option without a letter has this key, plus its index */
};

const struct flag flags_help = {'h', "help", .help = "show this help"};

/* `name` begins with two dashes, and ends at a space or with the string. */
static size_t index_of(const struct flag *table, size_t count, const char *name)
{
    size_t length = strcspn(name + 2, " ");
    for (size_t i = 0; i < count; i++)
        if (strncmp(table[i].name, name + 2, length) == 0 && !table[i].name[length]) return i;
    abort(); /* the name is misspelt in pyprof's source */
}

void flags_add(struct flag_set *set, const struct flag *table, size_t count, const char *names)
{
    for (size_t i = 0; !names && i < count; i++) set->flags[set->count++] = table[i];
    for (const char *name = names; name; name = strstr(name + 2, "--"))
        set->flags[set->count++] = table[index_of(table, count, name)];
}

struct flag *flags_find(struct flag_set *set, const char *name)
{
    return &set->flags[index_of(set->flags, set->count, name)];
}

static void print_flag(const struct flag *flag)
{
    AUTO_FREE char *long_form = alloc_printf("--%s %s", flag->name, flag->value ? flag->value : "");
    if (flag->letter)
        printf("  -%c, %-22s", flag->letter, long_form);
    else
        printf("      %-22s", long_form);
    const char *help = flag->help;
    for (const char *end; (end = strchr(help, '\n')); help = end + 1)
        printf("%.*s\n%*s", (int)(end - help), help, HELP_COLUMN, "");
    puts(help);
}

static void print_help(const struct flag_set *set)
{
    printf("%s\nOptions:\n", set->usage);
    bool has_duration = false;
    FLAGS_EACH (flag, set) {
        print_flag(flag);
        has_duration |= flag->value && strcmp(flag->value, "SECONDS") == 0;
    }
    print_flag(&flags_help);
    if (has_duration) puts("\nSECONDS may have a unit, as in " DURATIONS ".");
    printf("\nMore in `man pyprof-%s`.\n", set->command);
}

static int key_of(const struct flag_set *set, const struct flag *flag)
{
    return flag->letter ? flag->letter : FIRST_LONG_KEY + (int)(flag - set->flags);
}

static void describe_to_getopt(const struct flag_set *set, struct option *options, char *letters)
{
    FLAGS_EACH (flag, set) {
        *options++ =
            (struct option){flag->name, flag->value ? required_argument : no_argument, NULL, key_of(set, flag)};
        if (!flag->letter) continue;
        *letters++ = flag->letter;
        if (flag->value) *letters++ = ':';
    }
    *options = (struct option){"help", no_argument, NULL, 'h'};
    *letters = 'h';
}

static bool apply(struct flag *flag, const char *value, struct error *error)
{
    flag->was_given = true;
    if (flag->enables) *flag->enables = true;
    if (flag->disables) *flag->disables = false;
    if (flag->text) *flag->text = value;
    if (flag->duration) return flags_duration(flag, value, flag->duration, error);
    if (flag->count) return flags_integer(flag, value, flag->most, flag->count, error);
    return !flag->parse || flag->parse(flag, value, error);
}

typedef VEC(int) word_list; /* indices in argv */

static bool refuse_option(struct flag_set *set, int key, const char *word, bool follows_operand)
{
    bool follows_program = follows_operand && set->operand_kind == OPERANDS_COMMAND;
    const char *advice = follows_program ? "; if it is the command's, put -- before the command" : "";
    return key == ':' ? error_set(&set->error, "%s needs a value%s", word, advice)
                      : error_set(&set->error, "cannot make sense of the option %s%s", word, advice);
}

/* Goes up to `--`, and collects the operands on the way. */
static bool parse_options(struct flag_set *set, int argc, char **argv, word_list *operands)
{
    struct option options[FLAGS_MOST + 2] = {0};
    char letters[2 * FLAGS_MOST + 4] = "-:"; /* getopt then keeps the order, whatever POSIXLY_CORRECT says */
    describe_to_getopt(set, options, letters + 2);
    for (int word = 1, key; (key = getopt_long(argc, argv, letters, options, NULL)) != -1; word = optind) {
        if (key == 'h') {
            print_help(set);
            return false;
        }
        if (key == KEY_OPERAND) {
            VEC_PUSH(operands, word);
            continue;
        }
        /* py-spy takes -r=100. */
        const char *value = optarg && optarg == argv[word] + 2 && *optarg == '=' ? optarg + 1 : optarg;
        /* The file's name was forgotten, and getopt took the next option or the -- for it. */
        if (key == 'o' && value && value[0] == '-' && value[1])
            return error_set(&set->error, "-o needs a file's name, not '%s'; put ./ before a name that begins with -",
                             value);
        if (value && optind == word + 2 && strcmp(value, "--") == 0) key = ':';
        if (key == ':' || key == '?') return refuse_option(set, key, argv[word], operands->count);
        FLAGS_EACH (flag, set)
            if (key_of(set, flag) == key && !apply(flag, value, &set->error)) return false;
    }
    return true;
}

/* Moves the operands to just before `end`, and returns where they then start. */
static char **gather_operands(char **argv, const word_list *operands, char **end)
{
    for (size_t i = operands->count; i--;) {
        char **place = argv + operands->items[i], *operand = *place;
        for (end--; place < end; place++) place[0] = place[1];
        *end = operand;
    }
    return end;
}

bool flags_parse(struct flag_set *set, int argc, char **argv)
{
    word_list operands = {0};
    bool parsed = parse_options(set, argc, argv, &operands);
    set->operands = gather_operands(argv, &operands, argv + optind);
    VEC_FREE(&operands);
    return parsed;
}

bool flags_integer(const struct flag *flag, const char *value, uint32_t most, uint32_t *number, struct error *error)
{
    char *end;
    long long parsed = strtoll(value, &end, strncasecmp(value, "0x", 2) == 0 ? 16 : 10);
    *number = (uint32_t)parsed;
    return (end != value && !*end && parsed >= 1 && parsed <= most) ||
           error_set(error, "--%s takes a whole number from 1 to %u, not '%s'", flag->name, most, value);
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

bool flags_moment(const struct flag *flag, const char *value, int64_t *moment, struct error *error)
{
    const double most = 1e18;
    char *suffix;
    double number = strtod(value, &suffix);
    int64_t unit = length_of_unit(suffix);
    double nanoseconds = number * (double)unit;
    if (suffix == value || !unit || !(nanoseconds >= 0 && nanoseconds <= most))
        return error_set(error, "--%s takes a number of seconds, or one with a unit as in " DURATIONS ", not '%s'",
                         flag->name, value);
    *moment = (int64_t)nanoseconds;
    return true;
}

bool flags_duration(const struct flag *flag, const char *value, int64_t *duration, struct error *error)
{
    return flags_moment(flag, value, duration, error) &&
           (*duration || error_set(error, "--%s takes a positive number of seconds, not '%s'", flag->name, value));
}
