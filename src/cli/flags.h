/* A command's options as a table, from which they are parsed, and the help and the completions are made. */
#pragma once

#include <stdint.h>

#include "profile/weight.h"
#include "util/alloc.h"
#include "util/error.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the tables rely on this order */
struct flag {
    char letter; /* or 0 */
    const char *name;
    const char *value; /* what the help calls the value; NULL if the option takes none */
    const char *help;

    /* What giving the option does. Leave the rest zero. */
    bool *enables, *disables;
    const char **text;
    int64_t *duration;     /* receives positive nanoseconds */
    uint32_t *count, most; /* receives a number from 1 to `most` */
    bool (*parse)(const struct flag *flag, const char *value, struct error *error);
    void *field; /* for parse() */

    bool was_given;
};

/* What the words that are not options stand for. */
enum operand_kind {
    OPERANDS_NONE,
    OPERANDS_FILES,
    OPERANDS_COMMAND,
};

enum {
    FLAGS_MOST = 64
};

struct flag_set {
    const char *command, *usage;
    enum operand_kind operand_kind;
    weight_set weights; /* those that completion offers for --weight */
    struct flag flags[FLAGS_MOST];
    size_t count;

    char **operands;    /* set by flags_parse(); they end with NULL */
    struct error error; /* why the usage is wrong; empty if it is not */
};

#define FLAGS_EACH(flag, set) \
    for (__typeof__ (&*(set)->flags)(flag) = (set)->flags; (flag) < (set)->flags + (set)->count; (flag)++)

/* Every command has it, though no table lists it. */
extern const struct flag flags_help;

/* Copies rows of a table into the set: those that `names` lists, as in "--pid --duration", or with NULL all. */
#define FLAGS_ADD(set, table, names) flags_add(set, table, ARRAY_LENGTH(table), names)
void flags_add(struct flag_set *set, const struct flag *table, size_t count, const char *names);
/* The set must have an option of this name, such as "--pid". */
struct flag *flags_find(struct flag_set *set, const char *name);

/*
 * Options may stand anywhere before `--`, as in py-spy; the operands are moved to the end of `argv`, in their order.
 * Returns false if the usage is wrong, or if it has printed the help.
 */
bool flags_parse(struct flag_set *set, int argc, char **argv);

/* For a flag's parse(). */
bool flags_integer(const struct flag *flag, const char *value, uint32_t most, uint32_t *number, struct error *error);
/* A number, perhaps with a unit such as K, MB or GiB, all powers of 1024. Moves `text` past it. */
bool flags_take_size(const char **text, uint64_t *size);
/* A number of seconds, or one with the unit ms, s, m or h, as nanoseconds. Only a moment may be 0. */
bool flags_moment(const struct flag *flag, const char *value, int64_t *moment, struct error *error);
bool flags_duration(const struct flag *flag, const char *value, int64_t *duration, struct error *error);
