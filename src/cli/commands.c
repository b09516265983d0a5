#include "cli/commands.h"

#include <string.h>

#include "cli/completion/completion.h"
#include "util/message.h"

bool command_parse(struct flag_set *set, int argc, char **argv)
{
    if (argc <= 2 || strcmp(argv[1], COMPLETION_OPTION) != 0) return flags_parse(set, argc, argv);
    completion_answer(set, argv + 2, argc - 2);
    return false;
}

int command_not_run(const struct flag_set *set)
{
    if (!*set->error.message) return STATUS_OK;
    message_error("%s (see `pyprof %s --help`)", set->error.message, set->command);
    return STATUS_USAGE;
}

extern const char embedded_pyprof_bash[], embedded__pyprof[], embedded_pyprof_fish[];

int command_completions(int argc, char **argv)
{
    static const struct {
        const char *shell, *text;
    } scripts[] = {{"bash", embedded_pyprof_bash}, {"zsh", embedded__pyprof}, {"fish", embedded_pyprof_fish}};
    for (size_t i = 0; argc == 2 && i < ARRAY_LENGTH(scripts); i++)
        if (strcmp(argv[1], scripts[i].shell) == 0) return fputs(scripts[i].text, stdout) < 0 || fflush(stdout) != 0;
    message_error("completions prints the script for one shell: bash, zsh or fish");
    return STATUS_USAGE;
}
