#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "util/alloc.h"
#include "util/message.h"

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
