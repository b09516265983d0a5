/* Parsing a command's options, and printing its help, from one table. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "platform/ids.h"
#include "platform/linux/proc.h"
#include "util/alloc.h"
#include "util/error.h"

/* Keys below this are also the option's letter. */
enum {
    FLAG_LONG_ONLY = 256
};
enum {
    FLAG_FILE = 1
};

struct flag {
    int key;
    const char *name;
    const char *value; /* its name in the help; NULL if it takes none */
    const char *help;
};

/* The entry for --arguments, in the table of each command that shows a command line. */
#define FLAG_ARGUMENTS(key)                                                           \
    {                                                                                 \
        key, "arguments", NULL, "keep the target's arguments, which may hold secrets" \
    }

struct flag_table {
    const char *command, *usage;
    const struct flag *groups[4]; /* each ends with a NULL name; those not needed are NULL */
    bool (*apply)(void *settings, int key, const char *value, struct error *error);
};

#define FLAGS_EACH(flag_, table)                                              \
    for (size_t group_ = 0; group_ < ARRAY_LENGTH((table)->groups); group_++) \
        for (const struct flag *(flag_) = (table)->groups[group_]; (flag_) && (flag_)->name; (flag_)++)

/* Every command has it, though no table lists it. */
extern const struct flag flags_help;

enum flags_result {
    FLAGS_PARSED,
    FLAGS_HELP_SHOWN, /* or a completion */
    FLAGS_WRONG,
};

/*
 * Options may stand anywhere before `--`, as in py-spy. The other words are moved to the end of `argv`, in their order,
 * and `rest` points there.
 */
enum flags_result flags_parse(const struct flag_table *table, int argc, char **argv, void *settings, char ***rest,
                              struct error *error);

/* The same for a command that takes files: they may stand anywhere, and each is applied with the key FLAG_FILE. */
enum flags_result flags_parse_files(const struct flag_table *table, int argc, char **argv, void *settings,
                                    struct error *error);

/* The exit status that goes with `result`. It tells of wrong usage on stderr. */
int flags_status(const char *command, enum flags_result result, const struct error *error);

/* Whether the command can launch a program. */
bool flags_launch(const struct flag_table *table);
bool flags_have(const struct flag *group, int key);

bool flags_integer(const char *option, const char *value, long least, long most, long *number, struct error *error);
bool flags_pid(const char *value, process_id *pid, struct error *error);
/* For a -p that may be repeated. An id that is there already is not added again. */
bool flags_add_pid(const char *value, pid_list *pids, struct error *error);
/* A number, perhaps with a unit such as K, MB or GiB, all powers of 1024. Moves `text` past it. */
bool flags_take_size(const char **text, uint64_t *size);
/* A number of seconds, or one with the unit ms, s, m or h, as nanoseconds. Only a moment may be 0. */
bool flags_moment(const char *option, const char *value, int64_t *moment, struct error *error);
bool flags_seconds(const char *option, const char *value, int64_t *duration, struct error *error);
